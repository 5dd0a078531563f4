import numpy as np
import pandas as pd

from reactorml.priors import Priors
from reactorml.reports.uq.numbers import rounded
from reactorml.reports.uq.propagation import propagation_report
from reactorml.reports.uq.propagation_findings import findings
from reactorml.uq.propagation.monte_carlo import PropagationSettings, propagate
from reactorml.uq.propagation.sources import InputSources

HOT = "<b>hot</b>"


class TwoOutputs:
    def __init__(self):
        self.inputs, self.outputs, self.defaults = ["a"], [HOT, "flat"], {}

    def means(self, x):
        return x * [1, 0] + 700

    def stds(self, x, means):
        return np.zeros_like(means) + np.array([1, 0])

    def in_domain(self, x, means):
        return x[:, 0] < 1


def test_values_keep_the_digits_that_their_spread_needs():
    assert [rounded(699.6131, 0.3), rounded(1462.73, 62), rounded(0, 1)] == [
        "699.613",
        "1462.7",
        "0",
    ]


def test_the_page_bounds_an_unseen_event_and_shows_every_output(open_report):
    priors = Priors({"a": {"distribution": "normal", "mean": 0, "std": 1}})
    settings = PropagationSettings(samples=1000, sobol_samples=64, limits={HOT: 800})
    result = propagate(InputSources(TwoOutputs(), priors), settings, 0)
    inputs = pd.DataFrame({"input": ["a"], "source": "prior", "mean": 0.0, "std": 1.0})
    report = open_report(propagation_report(result, inputs, findings(result, inputs), "synthetic"))
    text = report.page.inner_text("body")
    assert f"No sample has {HOT} above 800" in text
    assert "probability is below" in text
    assert "outside the domain" in text
    assert "surrogate's error makes over 25%" in text
    assert report.page.locator(".plot:visible").count() == 3
    report.choose("Output", "flat")
    assert "flat is 700 in every sample" in report.page.inner_text("body")

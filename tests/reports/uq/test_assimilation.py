import pandas as pd
import pytest

from reactorml.priors import Priors
from reactorml.reports.uq.assimilation import assimilation_report
from reactorml.reports.uq.assimilation_findings import findings
from reactorml.reports.uq.numbers import with_spread
from reactorml.simulators.fuel_rod import ASSIMILATION_PRIORS, FuelRod
from reactorml.uq.assimilation.calibration import AssimilationSettings, assimilate
from reactorml.uq.assimilation.experiments import read_experiments

NAME = "<b>rod</b> 2"


def assimilated(temperature):
    measured = {"centre_temperature": temperature, "centre_temperature_std": 100.0}
    table = pd.DataFrame([{"experiment": NAME, "volume_power": 368e6} | measured])
    rod, settings = FuelRod(), AssimilationSettings(method="bmc", samples=5000)
    experiments = read_experiments(table, rod)
    return assimilate(rod, Priors(ASSIMILATION_PRIORS), experiments, settings, 0, 1), experiments


def test_the_page_says_what_is_informed_and_draws_every_figure(open_report):
    report = open_report(assimilation_report(*assimilated(1550.0), "synthetic"))
    fit, first, second, *_ = report.page.locator("#findings li").all_inner_texts()
    assert fit.startswith("Each predicted without itself, 1 of 1 measured value")
    assert first.startswith("The measurements inform fuel_conductivity (from 1.000 ± 0.088 to")
    assert "gas_conductance" in second
    assert report.page.locator(".worrying").count() == 0
    report.choose("Parameter", "clad_roughness")
    report.choose("Quantity", f"centre_temperature[{NAME}]")
    assert report.page.locator(".plot:visible").count() == 6


def test_a_conflict_is_a_caution_that_names_the_measurement():
    cautions = [finding.text for finding in findings(*assimilated(1200.0)) if finding.worrying]
    assert any("conflict" in text and NAME in text for text in cautions)


@pytest.mark.parametrize(
    ("mean", "std", "text"),
    [
        (1390.84, 38.2, "1391 ± 38"),
        (2.2e-6, 2.42e-7, "(2.20 ± 0.24)e-6"),
        (3.58e8, 1.79e7, "(3.58 ± 0.18)e8"),
        (0.0, 0.5, "0.00 ± 0.50"),
        (7.0, 0.0, "7"),
    ],
)
def test_a_mean_is_given_to_the_digits_of_its_spread(mean, std, text):
    assert with_spread(mean, std) == text

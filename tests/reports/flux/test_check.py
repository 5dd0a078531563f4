import numpy as np
import pandas as pd
import pytest

from reactorml.flux.bands.peaking import COLUMNS
from reactorml.flux.check.result import Check
from reactorml.reports.flux.check.findings import verdict
from reactorml.reports.flux.check.page import check_report

Z = np.linspace(0, 60, 20)


def tables(names):
    """A wire that passed, a faulty one, one without a verdict, and one that was not measured."""
    wires = pd.DataFrame(
        {
            "cycle": "7",
            "assembly": names,
            "ok": pd.array([True, False, None, None], dtype="boolean"),
            "faults": ["", "displaced; spikes", "", ""],
            "shift": [0, 1.5, np.nan, np.nan],
            "nrmse": [1, 9, np.nan, np.nan],
            "measured": [True, True, True, False],
            "in_domain": True,
            "fault_z": ["", "9.47", "", ""],
        }
        | dict.fromkeys(["level", "level_lower", "level_upper", "measured_level"], np.nan)
        | {name: [1.2, 1.3, np.nan, 1.1] for name in COLUMNS}
    )
    curves = [
        "measured",
        "expected",
        "lower",
        "upper",
        "repaired",
        "repaired_lower",
        "repaired_upper",
    ]
    points = pd.DataFrame({"cycle": "7", "assembly": np.repeat(names, 20), "z": np.tile(Z, 4)})
    points = points.assign(**{name: points.index + 100.0 * i for i, name in enumerate(curves)})
    points["fault"] = np.where(points.index == 23, "spikes", "")
    cycles = pd.DataFrame(
        {"cycle": ["7"], "core_state_changed": False, "core_nrmse": 1.0, "in_domain": True}
    )
    return wires, points, cycles


def test_the_verdict_keeps_faulty_and_unjudged_wires_apart():
    wires = tables(["A1", "A2", "B1", "B2"])[0]
    assert verdict(wires) == (
        "Measure 1 of 3 wires again: A2 (displaced; spikes). There is no verdict on 1 wire: B1."
    )
    assert verdict(wires[2:]) == "There is no verdict on 1 wire: B1."
    assert verdict(wires[:1]) == "No fault was found in 1 wire."


@pytest.mark.parametrize(
    ("names", "kind"), [(["A1", "A2", "B1", "B2"], "heatmap"), (["1", "<b>2", "3", "4"], "bar")]
)
def test_the_page_opens_with_the_core_and_draws_the_repair(open_report, names, kind):
    page = open_report(check_report(Check(*tables(names), [], []), "measured", peers=False)).page
    assert page.locator(".plot").first.evaluate("plot => plot._fullData[0].type") == kind
    assert names[1] in page.locator("#section-1 table").inner_text()
    drawn = page.locator("#section-2 .plot").evaluate(
        "plot => Object.fromEntries(plot._fullData.map(t => [t.name.split(' ')[0], t.y[0]]))"
    )
    assert [drawn[name] for name in ("Measured", "Expected", "Repaired")] == [20, 120, 420]
    assert drawn["Fault"] == 23
    assert "9.47" in page.locator("#section-1 table").inner_text()
    assert page.locator("#section-2 .plot .textpoint").all_text_contents()[0] == "spikes"

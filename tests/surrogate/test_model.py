"""What `predict` gives, for tables as they come."""

import numpy as np
import pandas as pd
import pytest

from reactorml import SurrogateRegressor
from reactorml.errors import InputError
from reactorml.surrogate.model import Surrogate


def uniform(count, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((count, 2)), columns=["a", "b"])


def trained(runs, outputs="y", family="linear", **settings):
    model = SurrogateRegressor(candidates=[family], folds=3, **settings).fit(runs, outputs).model_
    return Surrogate.from_parameters(model.to_parameters())


def middle(**columns):
    return pd.DataFrame(columns).assign(**{n: 0.5 for n in "ab" if n not in columns})


def test_another_value_of_a_constant_and_an_unseen_label_are_outside(caplog):
    runs = uniform(45).assign(clad=["Zr4", "M5", "FeCrAl"] * 15, pressure=15.5, fuel="UO2")
    model = trained(
        runs.assign(y=runs.a + runs.b + runs.clad.map({"Zr4": 0, "M5": 8, "FeCrAl": 20}))
    )
    cases = middle(clad=["zr4", "M5", "FeCrAl", "SiC", "M5"], pressure=[15.5] * 4 + [7])
    predicted = model.predict(cases)
    np.testing.assert_allclose(predicted["y"][:3], [1, 9, 21], atol=0.01)
    assert predicted["in_domain"].tolist() == [True, True, True, False, False]
    assert "pressure is 7" in caplog.text
    assert "SiC is outside" in caplog.text
    assert model.predict(middle(clad="M5", fuel=["UO2", "MOX"]))["in_domain"].tolist() == [
        True,
        False,
    ]


def test_the_gap_around_a_jump_holds_both_sides():
    runs = uniform(60, 3).eval("y = 10 + a + b + 200 * (a > 0.5)")
    below, above = runs.a[runs.a < 0.5].max(), runs.a[runs.a > 0.5].min()
    predicted = trained(runs).predict(middle(a=[0.3, *np.linspace(below, above, 6)[1:-1]]))
    assert (predicted["y_upper"] - predicted["y_lower"])[0] < 0.1
    assert (predicted["y_lower"] < predicted["a"] + 10.5)[1:].all()
    assert (predicted["y_upper"] > predicted["a"] + 210.5)[1:].all()


def test_intervals_grow_between_levels_and_a_sweep_knows_only_its_lines():
    steps = np.linspace(0, 1, 7)
    runs = pd.concat([middle(a=steps), middle(b=steps)]).eval("y = 5 + sin(5 * a) + b ** 3")
    predicted = trained(runs, family="gp").predict(middle(a=[1 / 6, 0.1, 0.1], b=[0.5, 0.5, 0.9]))
    assert predicted["y_std"][1] > 5 * predicted["y_std"][0]
    assert predicted["in_domain"].tolist() == [True, True, False]


def test_the_space_between_two_levels_or_two_clusters_is_outside():
    two = trained(uniform(40).assign(b=[1.0, 3.0] * 20).eval("y = a + b"))
    assert two.predict(middle(b=[1, 2, 3]))["in_domain"].tolist() == [True, False, True]
    apart = trained((uniform(60) / 5 + np.arange(60)[:, None] % 2).eval("y = a + b"))
    cases = middle(a=[0.1, 0.6, 1.1], b=[0.1, 0.6, 1.1])
    assert apart.predict(cases)["in_domain"].tolist() == [True, False, True]


def test_the_domain_follows_a_skewed_input():
    def draw(count, seed):
        return pd.DataFrame(
            np.random.default_rng(seed).lognormal(size=(count, 4)), columns=list("abcd")
        )

    model = trained(draw(64, 0).eval("y = a * b"))
    assert model.predict(draw(2000, 1))["in_domain"].mean() > 0.97
    far = pd.DataFrame({"a": [0.01, 0.001, 0, -0.05], "b": 1, "c": 1, "d": 1})
    assert not model.predict(far)["in_domain"].any()


def test_a_share_stays_a_share_unless_its_bounds_are_given():
    runs = uniform(50).assign(void=lambda t: (2 * t.a - 0.5).clip(0, 1))
    columns, cases = ["void", "void_lower", "void_upper"], middle(a=np.linspace(-1, 2, 50))
    predicted = trained(runs, "void").predict(cases)[columns].to_numpy()
    assert (predicted.min(), predicted.max()) == (0, 1)
    free = trained(runs, "void", bounds={"void": (None, None)}).predict(cases)[columns]
    assert free.min().min() < 0
    with pytest.raises(InputError, match="beyond the setting bounds"):
        trained(runs, "void", bounds={"void": (0, 0.5)})


@pytest.mark.parametrize("outputs", [["keff", "keff_std"], ["keff_std", "keff"]])
def test_an_output_named_like_a_column_of_another_keeps_both(outputs):
    runs = uniform(30).eval("keff = 1 + a / 10").eval("keff_std = 3e-4 + b * 1e-4")
    predicted = trained(runs, outputs).predict(middle(a=[0.5]))
    assert predicted["keff_std"][0] == pytest.approx(3.5e-4, rel=1e-3)
    assert predicted["keff_prediction_std"][0] < 1e-5
    assert predicted.shape[1] == 2 + 8 + 1


def test_cases_in_another_unit_are_converted_or_refused():
    runs = (uniform(30) * 40).eval("y = 700 + 20 * a + b")
    runs.attrs["units"] = {"a": "kW/m", "y": "K"}
    model = trained(runs)
    assert model.units == {"a": "kW/m", "y": "K"}
    predicted = model.predict(pd.DataFrame({"a (kW/ft)": [11], "b": 1}))
    assert predicted["y"][0] == pytest.approx(701 + 20 * 11 / 0.3048, abs=0.01)
    with pytest.raises(InputError, match="MPa"):
        model.predict(pd.DataFrame({"a (MPa)": [11], "b": 1}))


def test_curves_are_given_at_the_training_steps_or_where_they_are_asked_for():
    steps = pd.DataFrame({"z": np.arange(9.0)})
    runs = uniform(15).assign(run=range(15)).merge(steps, how="cross")
    offset = np.random.default_rng(1).normal(0, 0.01, 15)[runs.run]
    model = trained(runs.assign(y=5 + runs.a * runs.z + runs.b + offset))
    whole = model.predict(middle(a=[0.3, 0.6]))
    assert whole["z"].tolist() == [*steps["z"]] * 2
    np.testing.assert_allclose(whole["y"], 5.5 + whole["a"] * whole["z"], atol=0.05)
    asked = model.predict(middle(z=[2.5, 12]))
    assert asked["y"][0] == pytest.approx(6.75, abs=0.05)
    assert asked["in_domain"].tolist() == [True, False]
    assert model.error_correlation(0, np.array([0, 4]))[0, 1] > 0.7  # each run is off as a whole

import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.linear_model import QuantileRegressor

from reactorml.surrogate.paper.network import fit_topology
from reactorml.surrogate.paper.study import TOPOLOGIES, PaperSettings, fit_paper


def runs(n_rows, seed):
    x = np.random.default_rng(seed).uniform([100, 1e-6], [400, 3e-6], size=(n_rows, 2))
    return x, 500 + x[:, 0] * np.sqrt(x[:, 1] / 1e-6) + 0.004 * x[:, 0] ** 2


TRAIN, TEST = runs(300, 0), runs(100, 1)


@pytest.fixture(scope="module")
def fit():
    return fit_paper(*TRAIN, *TEST, 0, PaperSettings(steps=2000))


def test_parameter_counts_are_those_of_the_papers_table():
    counts = [topology.n_parameters(16) for topology in TOPOLOGIES.values()]
    assert counts == [17, 289, 1801, 289, 561, 561, 561, 561]


def test_best_topology_is_kept_and_scored(fit):
    table = fit.table2.set_index("topology")
    assert list(table.index) == list(TOPOLOGIES)
    errors = np.abs(fit.part(TEST[0]) - TEST[1])
    assert errors.mean() == table["test_mae"].min() < table.loc["no-hidden", "test_mae"] / 10
    assert errors.max() == table.loc[fit.topology, "test_max"]
    (network,) = fit.part.member.networks
    assert network.activations == [*TOPOLOGIES[fit.topology].activations, "relu"]
    size = sum(array.size for array in network.weights + network.biases)
    assert size == table.loc[fit.topology, "parameters"]
    assert fit.table3["training_runs"].tolist() == [70, 300]
    assert fit.errors["trained"].tolist() == [True] * 300 + [False] * 100


def test_refit_alone_repeats_the_fit_made_among_threads(fit):
    np.testing.assert_array_equal(fit.refit(*TRAIN)(TEST[0]), fit.part(TEST[0]))


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (-1000, 1e-9), (0, -1e12)])
def test_no_hidden_layer_reaches_the_least_absolute_error_for_any_sign_and_unit(shift, scale):
    x, y = TRAIN
    u = x / x.max(axis=0)
    least = np.abs(QuantileRegressor(alpha=0).fit(u, y).predict(u) - y).mean()
    part = fit_topology("no-hidden", x, (y + shift) * scale, steps=2000, seed=0)
    assert np.abs(part(x) / scale - shift - y).mean() == pytest.approx(least, rel=1e-3)


def test_constant_output_and_input_are_fitted():
    x = TRAIN[0] * [1, 0]
    part = fit_topology("no-hidden", x, np.full(len(x), -3.0), steps=100, seed=0)
    np.testing.assert_allclose(part(x), -3.0)


def test_large_table_has_three_sizes_and_the_errors_of_the_middle_one():
    settings = PaperSettings(steps=500, topology="No-Hidden", compare=False)
    fit = fit_paper(*runs(900, 2), *TEST, 0, settings)
    assert fit.table2["topology"].tolist() == ["no-hidden"]
    sizes = fit.table3[["training_runs", "paper_runs", "paper_test_mae"]].to_numpy().tolist()
    assert sizes == [[70, 100, 30.3], [700, 1000, 3.14], [900, 10_000, 1.43]]
    errors, middle = fit.errors["error"].abs(), fit.table3.loc[1]
    assert errors[fit.errors["trained"]].mean() == pytest.approx(middle["train_mae"])
    assert errors[900:].mean() == pytest.approx(middle["test_mae"])


def test_test_rows_do_not_train_and_a_fixed_topology_is_kept(fit):
    settings = PaperSettings(steps=2000, topology="no-hidden")
    other = fit_paper(*TRAIN, TEST[0] * 2, -TEST[1], 0, settings)
    assert other.topology == "no-hidden"
    assert other.table2["train_mae"].equals(fit.table2["train_mae"])


def test_unknown_topology_is_refused_with_the_choices():
    with pytest.raises(ValidationError, match="elu-sigmoid"):
        PaperSettings(topology="deep")


def test_settings_load_without_tensorflow():
    code = "import sys, reactorml.surrogate.paper.study; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

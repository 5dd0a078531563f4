import numpy as np
import pytest

from reactorml.errors import InputError
from reactorml.files.tables.io import read_table
from reactorml.simulators.fuel_rod import OUTPUT, FuelRod, RodSettings
from reactorml.workflows.surrogate.sample import SampleSettings, sample
from reactorml.workflows.surrogate.simulate import FuelSettings, simulate_fuel


@pytest.fixture
def priors(tmp_path):
    path = tmp_path / "priors.yaml"
    path.write_text("gap_width: {distribution: uniform, low: 0, high: 1e-4}\nclad_width: 1e-3\n")
    return path


def test_sample_writes_a_latin_hypercube(priors, tmp_path):
    out = tmp_path / "design.csv"
    sample(priors, out, SampleSettings(size=10))
    design = read_table(out)
    assert sorted((design.gap_width * 1e5).astype(int)) == list(range(10))
    assert set(design.clad_width) == {1e-3}


@pytest.mark.parametrize("relocation", ["continuous", "published"])
def test_a_campaign_repeats_and_holds_the_rods_answers(tmp_path, relocation):
    files = [tmp_path / f"{name}.csv" for name in "abc"]
    for out, seed in zip(files, [1, 1, 2], strict=True):
        simulate_fuel(out, FuelSettings(size=50, relocation=relocation, seed=seed))
    assert files[0].read_bytes() == files[1].read_bytes() != files[2].read_bytes()
    runs, rod = read_table(files[0]), FuelRod(RodSettings(relocation=relocation))
    assert list(runs) == [*rod.inputs, OUTPUT, "origin"]
    assert list(runs.origin) == ["simulated"] * 50
    np.testing.assert_array_equal(runs[OUTPUT], rod.means(runs[rod.inputs].to_numpy())[:, 0])


def test_a_campaign_fills_in_what_its_priors_leave_out(priors, tmp_path):
    simulate_fuel(tmp_path / "runs.csv", FuelSettings(size=5, priors=priors))
    runs = read_table(tmp_path / "runs.csv")
    assert set(runs.volume_power) == {3e8} and set(runs.clad_width) == {1e-3}
    assert runs[OUTPUT].nunique() == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [("gap_widht: 1e-4", "Did you mean 'gap_width'"), ("inner_radius: 0.006", "below outer")],
)
def test_bad_priors_write_nothing(priors, tmp_path, text, message):
    priors.write_text(text)
    with pytest.raises(InputError, match=message):
        simulate_fuel(tmp_path / "runs.csv", FuelSettings(priors=priors))
    assert not (tmp_path / "runs.csv").exists()

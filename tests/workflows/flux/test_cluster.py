import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from reactorml.errors import InputError
from reactorml.files.settings import load_settings
from reactorml.simulators.wires.scans import WireSettings, simulate_wires
from reactorml.tracking.store.opening import open_store
from reactorml.workflows.flux.cluster import FluxClusterSettings, cluster


@pytest.fixture
def truth():
    """Writes wires.csv: one fuel position and two control positions."""
    scans, truth = simulate_wires(WireSettings(cycles=40, points=60, positions=["B3", "C5", "E5"]))
    scans.to_csv("wires.csv", index=False)
    return truth


def run(out="out", assignments=("origin=synthetic",)):
    cluster(
        [Path("wires.csv")],
        Path(out),
        load_settings(FluxClusterSettings, None, assignments, seed=1),
    )
    return {path.name: path.read_bytes() for path in Path(out).iterdir()}


def test_the_hidden_groups_are_written_and_logged(truth):
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    files = run()
    both = pd.read_csv("out/clusters.csv").merge(truth, on=["cycle", "assembly"])
    assert len(both) == 120
    control = both[(both["assembly"] == "C5") & (both["cluster"] >= 0)]
    assert adjusted_rand_score(control["cluster"], control["group"]) > 0.9
    metrics = json.loads(files["metrics.json"])
    assert (metrics["assemblies"], metrics["split_assemblies"]) == (3, 2)
    assert b"Synthetic data." in files["report.html"]
    assert files["notes.txt"] == b"mine"

    client = open_store().client
    (logged,) = client.search_runs([client.get_experiment_by_name("flux-clusters").experiment_id])
    assert logged.info.status == "FINISHED"
    assert logged.data.metrics["split_assemblies"] == 2
    artifacts = {artifact.path for artifact in client.list_artifacts(logged.info.run_id)}
    assert "report.html" in artifacts
    assert "notes.txt" not in artifacts

    assert run() == files
    with pytest.raises(InputError, match="Z9"):
        run(assignments=["clusters.Z9=2"])
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == files


def test_one_cluster_everywhere_is_an_answer(truth):
    metrics = json.loads(run(assignments=["max_clusters=1"])["metrics.json"])
    assert metrics["split_assemblies"] == 0
    assert "min_ari" not in metrics
    assert pd.read_csv("out/similarity.csv").empty


def test_the_folder_that_holds_the_data_is_refused(truth):
    with pytest.raises(InputError, match="holds the input"):
        run(out=".")


def test_state_given_twice_counts_twice(truth, reactorml):
    command = "flux", "cluster", "wires.csv", "--out=out", "--state=nosuch", "--state=bank_position"
    assert "no state column 'nosuch'" in reactorml(*command, status=2).stderr

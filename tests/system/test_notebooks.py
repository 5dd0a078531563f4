"""Each study's notebook, run by a real kernel."""

import nbformat
import pytest
from nbclient import NotebookClient

from reactorml.files.outputs.model_folder import read_model
from tests.manual import ROOT


@pytest.mark.parametrize("study", ["flux", "surrogate", "rules"])
def test_a_notebook_goes_from_a_file_to_a_figure_and_a_saved_model(study, workspace):
    notebook = nbformat.read(ROOT / f"notebooks/{study}.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": workspace}}).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    (figure,) = filter(None, (data.get("application/vnd.plotly.v1+json") for data in shown))
    assert figure["data"]
    assert read_model(workspace / "model")[0].kind == study

"""Training Gaussian processes, by either method."""

from reactorml.flux.gp.paper_fit import fit_paper_gp
from reactorml.flux.gp.pooled_fit import fit_pooled_gp
from reactorml.flux.regression.fits import Fits, Task


def fit_gp(task: Task) -> Fits:
    return fit_paper_gp(task) if task.settings.method == "paper" else fit_pooled_gp(task)

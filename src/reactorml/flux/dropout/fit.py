"""Tuning and training dropout networks, by either method."""

from copy import deepcopy
from dataclasses import replace

from reactorml.flux.dropout.design import MASKED_UNITS
from reactorml.flux.dropout.paper_fit import fit_paper_networks
from reactorml.flux.dropout.pooled_fit import fit_pooled_networks
from reactorml.flux.dropout.search import Tuner, Tuning
from reactorml.flux.regression.fits import Fits, Task
from reactorml.networks.dropout import mask_draws

PASSES = {"default": 1024, "paper": 20_000}


def fit_dropout(task: Task) -> Fits:
    """The networks with clusters and without, and the searches behind their designs."""
    settings = task.settings
    tuner = Tuner(settings, task.seed, deepcopy(task.tuned) or Tuning(), task.search)
    draws = mask_draws(settings.passes or PASSES[settings.method], MASKED_UNITS, task.seed)
    fit = fit_paper_networks if settings.method == "paper" else fit_pooled_networks
    return replace(fit(task, tuner, draws), tuning=tuner.found)

"""Training the paper's GP. Cross-validation sets the hyperparameters that it sets by eye."""

from functools import partial

import numpy as np
from scipy.optimize import minimize

from reactorml.flux.gp.paper import IsotropicGP, PaperCluster, PaperGP, standardise
from reactorml.flux.regression.fits import Fits, RegressorFit, Task
from reactorml.flux.scans.grid import column_means, onto_grid
from reactorml.flux.scans.profiles import Profiles
from reactorml.parallel import run_all

# Start and bounds of the length scale in z, the amplitude, the states' length scale and, if it is
# not known, the noise; all in z-scores. A shorter scale for the states would follow each profile's
# own deviation, at a cost that grows with the cube of its inverse.
SEARCH = np.log([(0.5, 0.1, 10.0), (1.0, 0.05, 20.0), (4.0, 1.0, 50.0), (0.2, 1e-3, 2.0)])
SEARCH_TOLERANCE = 1e-7
"""Far below the noise, and several times as quick as the exact GP that is then kept."""


def fit_paper_gp(task: Task) -> Fits:
    """Fit the paper's method with its clusters, and without."""
    shapes, grid, clusters = task.curves, task.grid, task.clusters
    centre, spread = input_scales(shapes, grid)
    whole = [np.flatnonzero(shapes.assembly == name) for name in shapes.assemblies]
    members = whole + [rows for parts in clusters if len(parts) > 1 for rows in parts]
    tasks = [partial(_fit_cluster, shapes.select(rows), grid, centre, spread) for rows in members]
    fitted = run_all(tasks, task.jobs, "Fitting Gaussian processes")

    unsplit = [[cluster] for cluster in fitted[: len(whole)]]
    remaining = iter(fitted[len(whole) :])
    split = [
        [next(remaining) for _ in parts] if len(parts) > 1 else own
        for parts, own in zip(clusters, unsplit, strict=True)
    ]
    clustered = PaperGP(grid=grid, centre=centre, spread=spread, clusters=split)
    return Fits(
        RegressorFit(clustered), RegressorFit(clustered.model_copy(update={"clusters": unsplit}))
    )


def input_scales(shapes: Profiles, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and spread that z-score the state columns and, last, z."""
    states = shapes.state.to_numpy(dtype=float)
    centre = np.append(states.mean(axis=0), grid.mean())
    spread = np.append(np.where(np.ptp(states, axis=0) > 0, states.std(axis=0), 1.0), grid.std())
    return centre, spread


def _fit_cluster(
    shapes: Profiles, grid: np.ndarray, centre: np.ndarray, spread: np.ndarray
) -> PaperCluster:
    states, z = standardise(shapes.state.to_numpy(dtype=float), shapes.z, centre, spread)
    # One scale for the whole cluster. A scale for each profile would discard how flat it is,
    # which nothing could restore in a prediction.
    level, contrast = np.nanmean(shapes.values), max(np.nanstd(shapes.values), 1e-6)
    values = (shapes.values - level) / contrast

    def noise_variance(logs: np.ndarray) -> np.ndarray:
        if shapes.noise is None:
            return np.full(values.shape, np.exp(2 * logs[3]))
        return np.maximum(shapes.noise / contrast, 1e-4) ** 2

    def cost(logs: np.ndarray) -> float:
        # The marginal likelihood would take each profile's own deviation for an effect of the
        # bank, and shrink the length scale until the GP predicts worse than a mean shape.
        noise = noise_variance(logs)
        scale, amplitude, state_scale = np.exp(logs[:3])
        stretched = states * scale / state_scale
        gp = IsotropicGP(stretched, z, values, noise, scale, amplitude, SEARCH_TOLERANCE)
        if len(values) == 1:
            return -gp.log_likelihood
        mean, variance = gp.leave_one_out()
        return np.nanmean((values - mean) ** 2 / (variance + noise) + np.log(variance + noise))

    search = SEARCH[: 4 if shapes.noise is None else 3]
    options = {"initial_tr_radius": 0.5, "final_tr_radius": 0.1}
    logs = minimize(cost, search[:, 0], bounds=search[:, 1:], method="COBYQA", options=options).x
    variance = noise_variance(logs)
    return PaperCluster(
        states=states,
        z=z,
        values=values,
        noise_variance=variance,
        length_scale=np.exp(logs[0]),
        amplitude=np.exp(logs[1]),
        stretch=np.exp(logs[2] - logs[0]),
        level=level,
        contrast=contrast,
        typical_noise=column_means(onto_grid(shapes.z, variance * contrast**2, grid)),
    )

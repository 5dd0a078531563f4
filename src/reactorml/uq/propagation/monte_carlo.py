"""Monte Carlo propagation of uncertain inputs, and of the surrogate's own error, to the outputs."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from reactorml.errors import InputError
from reactorml.progress import track
from reactorml.settings import Settings
from reactorml.uq.propagation.exceedance import Exceedances, Limit
from reactorml.uq.propagation.sobol import NoIndicesError, sobol_indices
from reactorml.uq.propagation.sources import InputSources
from reactorml.uq.propagation.tally import Tally

CHUNK = 2**17


class PropagationSettings(Settings):
    """What is estimated, and from how many samples."""

    samples: int = Field(100_000, ge=100, le=10**9, description="Monte Carlo samples.")
    # Further out, too few of a tally's marks lie beyond the quantile.
    quantiles: list[Annotated[float, Field(ge=0.0001, le=0.9999)]] = Field(
        [0.01, 0.025, 0.05, 0.5, 0.95, 0.975, 0.99], description="Quantiles to give, as shares."
    )
    limits: dict[str, float | Limit] = Field(
        {}, description="By output: an upper limit, or {lower: ..., upper: ...}."
    )
    sobol: bool | None = Field(
        None, description="Whether to give Sobol indices. By default, wherever they are defined."
    )
    sobol_samples: int = Field(
        8192, ge=64, le=2**18, description="Model runs an input for the indices: a power of two."
    )

    @field_validator("sobol_samples")
    @classmethod
    def _power_of_two(cls, n: int) -> int:
        if n & (n - 1):
            raise ValueError(f"It must be a power of two, such as {1 << n.bit_length()}")
        return n


@dataclass(frozen=True)
class Propagation:
    """The outputs' distributions. Failed samples are left out; those out of the domain are not.

    Attributes
    ----------
    with_error, without_error : each output's distribution, with the surrogate's error and without.
    summary : `output, surrogate_error, mean, std`, and a column a quantile, such as `q97.5`.
    exceedance, sobol : as from `Exceedances.to_frame` and `sobol_indices`.
    sobol_refusal : why there are no indices, unless they were turned off.
    failed, outside_domain : numbers of samples; a failed one is not also outside.
    inputs : the first samples of the inputs, a column each.
    """

    samples: int
    with_error: dict[str, Tally]
    without_error: dict[str, Tally]
    summary: pd.DataFrame
    exceedance: pd.DataFrame
    sobol: pd.DataFrame | None
    sobol_refusal: str | None
    failed: int
    outside_domain: int
    inputs: pd.DataFrame


def propagate(sources: InputSources, settings: PropagationSettings, seed: int) -> Propagation:
    """Run the model on samples of its inputs, a chunk at a time.

    The surrogate's error is normal, with the standard deviation of its band at each sample, and
    independent between outputs.
    """
    model = sources.model
    input_rng, error_rng, sobol_rng = np.random.default_rng(seed).spawn(3)
    exceedances = Exceedances(model.outputs, settings.limits)
    sobol, refusal = _sensitivity(sources, settings, sobol_rng)
    with_error = {name: Tally() for name in model.outputs}
    without_error = {name: Tally() for name in model.outputs}
    finished = inside = 0
    starts = range(0, settings.samples, CHUNK)
    for start in track(starts, "Propagating", len(starts)):
        x = sources.draw(min(CHUNK, settings.samples - start), input_rng)
        if start == 0:
            inputs = pd.DataFrame(x, columns=model.inputs)
        means = model.means(x)
        solved = np.isfinite(means).all(axis=1)
        if not solved.any():
            continue
        x, means = x[solved], means[solved]
        values = means + model.stds(x, means) * error_rng.standard_normal(means.shape)
        believed = model.in_domain(x, means)
        exceedances.add(means, values, believed)
        for column, name in enumerate(model.outputs):
            with_error[name].add(values[:, column])
            without_error[name].add(means[:, column])
        finished += len(x)
        inside += int(believed.sum())
    if not finished:
        raise InputError(
            f"The model has no solution for any of the {settings.samples:,} samples. Check the "
            "values in the priors, and their units."
        )
    failed = settings.samples - finished
    source_size = sources.posterior.effective if sources.posterior else np.inf
    summary = [
        _describe(name, included, tallies[name], sorted(settings.quantiles))
        for name in model.outputs
        for included, tallies in ((True, with_error), (False, without_error))
    ]
    return Propagation(
        samples=settings.samples,
        with_error=with_error,
        without_error=without_error,
        summary=pd.DataFrame(summary),
        exceedance=exceedances.to_frame(finished, failed, source_size),
        sobol=sobol,
        sobol_refusal=refusal,
        failed=failed,
        outside_domain=finished - inside,
        inputs=inputs,
    )


def _sensitivity(
    sources: InputSources, settings: PropagationSettings, rng: np.random.Generator
) -> tuple[pd.DataFrame | None, str | None]:
    if settings.sobol is False:
        return None, None
    try:
        return sobol_indices(sources, settings.sobol_samples, rng), None
    except NoIndicesError as refusal:
        if settings.sobol:
            raise
        return None, str(refusal)


def _describe(output: str, included: bool, tally: Tally, shares: list[float]) -> dict[str, object]:
    row = {"output": output, "surrogate_error": included, "mean": tally.mean, "std": tally.std}
    values = tally.quantiles(np.array(shares))
    return row | {f"q{100 * share:g}": value for share, value in zip(shares, values, strict=True)}

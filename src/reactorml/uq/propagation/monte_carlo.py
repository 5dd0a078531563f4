"""Monte Carlo propagation of uncertain inputs, and of the surrogate's own error, to the outputs."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from reactorml.errors import InputError
from reactorml.progress import track
from reactorml.settings import Settings
from reactorml.uq.model.effects import MAX_CASES, Effects, find_effects
from reactorml.uq.model.forward import known_units
from reactorml.uq.propagation.curves import quantile_name
from reactorml.uq.propagation.exceedance import Exceedances
from reactorml.uq.propagation.limits import Limit, Limits
from reactorml.uq.propagation.outcomes import Outcomes
from reactorml.uq.propagation.sobol import NoIndicesError, sobol_indices
from reactorml.uq.propagation.sources import InputSources
from reactorml.uq.propagation.tally import Tally
from reactorml.uq.propagation.tolerance import CodeRuns, Resemblance, tolerance_limits

CHUNK = 2**17
RARE_SIZES = (2000, 500_000)
"""The range of the samples a level of subset simulation, which are a quarter of `samples`."""
CURVE_DEFAULTS = {"samples": 20_000, "sobol_samples": 1024}
"""Each sample of a curve costs a run for every step."""
BAND_SAMPLES, SOBOL_STEPS = 10_000, 25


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

    rare_events: bool = Field(
        True, description="Follow up a limit that few samples pass, down to 1e-10."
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
    unpredictable : outputs of which the surrogate knows no more than their mean.
    tolerance, tolerance_refusal : as from `tolerance_limits`, or why there are none.
    bands, curve_sobol : for curves, `summary` and `sobol` along the axis. The other results are
        then those of each curve's maximum.
    units : of the inputs and outputs that have one.
    error_source : what the error that `with_error` adds is called.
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
    unpredictable: list[str]
    tolerance: pd.DataFrame | None
    tolerance_refusal: str | None
    bands: pd.DataFrame | None
    curve_sobol: pd.DataFrame | None
    units: dict[str, str]
    error_source: str


def propagate(
    sources: InputSources, settings: PropagationSettings, seed: int, runs: CodeRuns | None = None
) -> Propagation:
    """Run the model on samples of its inputs, a chunk at a time.

    The surrogate's error is normal, with the standard deviation of its band at each sample, and
    independent between outputs. `runs` replace the surrogate's own for the tolerance limits.
    """
    model, curves = sources.model, sources.curves
    if curves:
        unset = {k: v for k, v in CURVE_DEFAULTS.items() if k not in settings.model_fields_set}
        settings = settings.model_copy(update=unset)
    input_rng, error_rng, sobol_rng, rare_rng = np.random.default_rng(seed).spawn(4)
    exceedances = Exceedances(sources, _limits(sources, settings))
    effects = _effects(sources)
    sobol, curve_sobol, refusal = _sensitivity(sources, settings, effects, sobol_rng)
    with_error = {name: Tally() for name in sources.outputs}
    without_error = {name: Tally() for name in sources.outputs}
    finished = inside = 0
    starts = range(0, settings.samples, CHUNK)
    for start in track(starts, "Propagating", len(starts)):
        x = sources.draw(min(CHUNK, settings.samples - start), input_rng)
        outcomes = sources.run(x)
        if start == 0:
            inputs = pd.DataFrame(x, columns=model.inputs)
            tolerance, no_tolerance = _tolerance(sources, runs, outcomes)
        outcomes = outcomes.rows(outcomes.solved)
        if not len(outcomes.means):
            continue
        scores = error_rng.standard_normal(outcomes.means.shape)
        exceedances.add(outcomes, scores)
        values = outcomes.at(scores)
        for column, name in enumerate(sources.outputs):
            with_error[name].add(values[:, column])
            without_error[name].add(outcomes.means[:, column])
        finished += len(values)
        inside += int(outcomes.inside.sum())
    if not finished:
        raise InputError(
            f"The model has no solution for any of the {settings.samples:,} samples. Check the "
            "values in the priors, and their units."
        )
    failed, shares = settings.samples - finished, sorted(settings.quantiles)
    rare_size = int(np.clip(settings.samples // 4, *RARE_SIZES)) if settings.rare_events else 0
    summary = [
        _describe(name, included, tallies[name], shares)
        for name in sources.outputs
        for included, tallies in ((True, with_error), (False, without_error))
    ]
    band_shares = sorted({*shares, 0.025, 0.5, 0.975})
    return Propagation(
        samples=settings.samples,
        with_error=with_error,
        without_error=without_error,
        summary=pd.DataFrame(summary),
        exceedance=exceedances.to_frame(failed, rare_size, rare_rng),
        sobol=sobol,
        sobol_refusal=refusal,
        failed=failed,
        outside_domain=finished - inside,
        inputs=inputs,
        unpredictable=np.array(model.outputs)[~effects.skilful].tolist(),
        tolerance=tolerance,
        tolerance_refusal=no_tolerance,
        bands=curves and curves.bands(inputs[:BAND_SAMPLES].to_numpy(), band_shares, error_rng),
        curve_sobol=curve_sobol,
        units=known_units(model),
        error_source="the model's error" if sources.discrepancy else "the surrogate's error",
    )


def _limits(sources: InputSources, settings: PropagationSettings) -> Limits:
    model = sources.model
    limits = Limits(model, settings.limits)
    for row, (output, side, _) in enumerate(limits.rows):
        if sources.curves and side == "lower":
            limits.columns[row] = sources.add_minimum(output)
    if not limits.rows or (runs := getattr(model, "runs", None)) is None:
        return limits
    if not Resemblance(pd.DataFrame(runs.x, columns=model.inputs), sources).unlike:
        limits.learn_from(runs.y, runs.held_out, model.stds(runs.x, runs.held_out))
    return limits


def _effects(sources: InputSources) -> Effects:
    rng = np.random.default_rng(0)
    cases = sources.draw(MAX_CASES, rng)
    if sources.curves:
        cases[:, -1] = rng.choice(sources.curves.steps, len(cases))
    return find_effects(sources.model, cases)


def _sensitivity(
    sources: InputSources, settings: PropagationSettings, effects: Effects, rng: np.random.Generator
) -> tuple[pd.DataFrame | None, pd.DataFrame | None, str | None]:
    """The indices, those along a curve, and why there are none."""
    if settings.sobol is False:
        return None, None, None
    indices = partial(sobol_indices, sources, effects=effects, n=settings.sobol_samples, rng=rng)
    try:
        overall = indices(sources.run, pd.DataFrame({"output": sources.outputs}))
    except NoIndicesError as refusal:
        if settings.sobol:
            raise
        return None, None, str(refusal)
    if not (curves := sources.curves):
        return overall, None, None
    steps = np.unique(np.quantile(curves.steps, np.linspace(0, 1, SOBOL_STEPS), method="nearest"))
    along = indices(partial(curves.along, steps=steps), curves.labels(steps))
    along = along.sort_values("output", key=curves.position, kind="stable", ignore_index=True)
    return overall, along, None


def _tolerance(
    sources: InputSources, runs: CodeRuns | None, sampled: Outcomes
) -> tuple[pd.DataFrame | None, str | None]:
    """Wilks' limits, or why there are none. An exact model's `sampled` outputs are its own runs."""
    model = sources.model
    if runs is None and (own := getattr(model, "runs", None)) is not None:
        x, y = pd.DataFrame(own.x, columns=model.inputs), pd.DataFrame(own.y, columns=model.outputs)
        runs = CodeRuns(x, y, own.failed)
    if runs is not None:
        refusal = Resemblance(runs.x, sources).refusal(len(runs.y) + runs.failed)
        return (None, refusal) if refusal else (tolerance_limits(runs.y, runs.failed), None)
    if sampled.stds.any() or not (sources.uncertain or sources.posterior):
        return None, "they come from runs of the code itself, under uncertain inputs"
    return tolerance_limits(pd.DataFrame(sampled.means, columns=sources.outputs)), None


def _describe(output: str, included: bool, tally: Tally, shares: list[float]) -> dict[str, object]:
    row = {"output": output, "surrogate_error": included, "mean": tally.mean, "std": tally.std}
    values = tally.quantiles(np.array(shares))
    return row | {quantile_name(share): value for share, value in zip(shares, values, strict=True)}

"""Checking new cycles against a trained model."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from reactorml.errors import InputError
from reactorml.flux.bands.domain import FAR_OUTSIDE
from reactorml.flux.check.diagnosis import (
    SHAPE_FAULTS,
    SPIKES,
    SUSPECT,
    UNKNOWN,
    Diagnosis,
    diagnose,
)
from reactorml.flux.check.inspector import Inspector
from reactorml.flux.check.learning import core_nrmse, has_enough, make_wire
from reactorml.flux.check.result import Check, Finding, above_zero, assemble, finding, unchecked
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.check.wire import Wire
from reactorml.flux.levels.fit import carries_levels
from reactorml.flux.reconstruction import with_levels, with_unmeasured
from reactorml.flux.scans.profiles import Profiles
from reactorml.names import match_heading, match_name, suggestion
from reactorml.parallel import one_blas_thread

if TYPE_CHECKING:
    from reactorml.flux.model import FluxModel

MIN_OVERLAP = 0.75
MIN_WIRES = 4
"""With fewer in a cycle, a change of the core cannot be told from a fault of a wire."""

MIN_HISTORY = 6

MAX_ODD_SHARE = 0.35
MAX_ODD_SHARE_OUTSIDE = 0.15


def check_scans(model: FluxModel, profiles: Profiles, settings: CheckSettings) -> Check:
    """Judge and repair each wire, and estimate the model's assemblies that a cycle lacks."""
    if model.inspector is None:
        raise InputError("This model holds nothing to check scans with. Train it again.")
    suspects = _suspects(model, settings)
    states = _states(model, profiles)
    known = {name: match_name(name, model.positions) for name in profiles.assemblies}
    notes = []
    if strangers := [name for name, match in known.items() if match not in model.assemblies]:
        notes.append(
            f"Not checked, since the model was not trained on them: {', '.join(strangers)}. "
            "Correct the names, or check them against their peers."
        )
    number = {name: model.positions.index(match) for name, match in known.items() if match}
    assembly = np.array([number.get(name, -1) for name in profiles.assembly])
    carried = dict(zip(profiles.cycles, carries_levels(profiles), strict=True))
    if model.levels is None and settings.limits:
        raise InputError(
            "This model has no levels, so there is no peak to set against limits. Train it again, "
            "on scans that were not each normalised alone."
        )
    findings, cycles, beliefs = [], [], {}
    with one_blas_thread():
        for name in profiles.cycles:
            rows = profiles.cycle == name
            scans, own = profiles.select(rows), assembly[rows]
            trained = np.where(own < len(model.assemblies), own, -1)
            found, summary = _check_cycle(
                model, model.inspector, scans, trained, states[rows], settings, suspects
            )
            if not _wrong_heights(model.grid, scans.z):
                absent = np.setdiff1d(np.arange(len(model.assemblies)), own)
                positions = [*own.tolist(), *absent.tolist()]
                state = np.median(states[rows], axis=0)
                found, positions = with_unmeasured(model, scans, state, found, positions)
                if model.levels:
                    found, beliefs[name] = with_levels(
                        model,
                        model.levels,
                        state,
                        found,
                        positions,
                        carried[name],
                        settings,
                        summary,
                    )
            findings += found
            cycles.append(summary)
    result = assemble(findings, cycles, notes)
    result = replace(result, levels=beliefs, instrumented=model.assemblies)
    return result if model.floor is None else above_zero(result)


def _check_cycle(
    model: FluxModel,
    inspector: Inspector,
    scans: Profiles,
    assembly: np.ndarray,
    states: np.ndarray,
    settings: CheckSettings,
    suspects: dict[int, list[int]],
) -> tuple[list[Finding], dict[str, Any]]:
    cycle, grid = scans.cycle[0], model.grid
    summary = {"cycle": cycle, "core_state_changed": False, "core_nrmse": np.nan}
    if problem := _wrong_heights(grid, scans.z):
        found = [unchecked(scans, row) for row in range(len(scans))]
        return found, summary | {"in_domain": False, "note": problem}

    # Rows past the last scan are the assemblies to estimate.
    absent = np.setdiff1d(np.arange(len(model.assemblies)), assembly)
    states = np.vstack([states, np.tile(np.median(states, axis=0), (len(absent), 1))])
    wires, inside, variances, notes = {}, {}, [], []
    for row, number in enumerate(np.append(assembly, absent)):
        if number < 0:
            continue
        span, state = model.heights[number], states[[row]]
        mixture = model.mixture(number, state, np.clip(grid, *span)[None])
        prior = grid, np.maximum(mixture.means[:, 0], 1e-6), mixture.probability
        if row < len(scans):
            wire = make_wire(scans, row, number, *prior, (span[0], span[1]))
            if not has_enough(wire.values):
                notes.append(
                    f"{scans.assembly[row]} has too few points with a signal to be checked."
                )
                continue
        else:
            z = grid[(grid >= span[0]) & (grid <= span[1])]
            wire = Wire(number, z, np.full(len(z), np.nan), None, *prior)
        wires[row] = wire
        inside[row] = bool(model.in_domain(number, state, np.array([span[:1]])).all())
        variances.append(mixture.model_variance.mean())

    measured = [row for row in wires if row < len(scans)]
    departures = np.reshape(
        [wires[r].departure(wires[r].prior)[1] for r in measured], (-1, len(grid))
    )
    in_domain = all(inside.values())
    doubt = 1.0 if in_domain else max(float(np.median(variances)) / inspector.usual_variance, 1.0)
    wanted = np.array([wire.assembly for wire in wires.values()], dtype=int)
    kriging = inspector.covariances.at(np.median(states, axis=0))
    hint = kriging.hint(assembly[measured], departures, wanted, doubt)
    expectations = {
        row: inspector.spread.around(wire.expected(departure), wire.assembly, level).roughened(
            rough
        )
        for (row, wire), departure, level, rough in zip(
            wires.items(), hint.departure, hint.variance, hint.roughness, strict=True
        )
    }
    diagnoses = {
        r: diagnose(wires[r], expectations[r], inspector.limits, settings) for r in measured
    }
    far = model.domain.beyond(states) > FAR_OUTSIDE
    unfamiliar = {r: far[r] or inspector.spread.counts[assembly[r]] < MIN_HISTORY for r in measured}
    undecided = _undecided(diagnoses, inside, unfamiliar, inspector)

    if len(measured) >= MIN_WIRES:
        shared = core_nrmse(departures, kriging.weight)
        summary |= {"core_nrmse": shared, "core_state_changed": shared > inspector.core_limit}
        if summary["core_state_changed"]:
            notes.append(
                f"The whole core departs from the model by {shared:.1f}%, where up to "
                f"{inspector.core_limit:.1f}% is usual. Check the state, and the origin and "
                "direction of z. Each wire is judged against the others."
            )
    elif measured:
        notes.append("Too few wires to tell a change of the core from a fault, so bands are wider.")
    if model.domain.is_fresh(states).any():
        notes.append(
            "The model has seen too few cycles since the reload. Train again with this one."
        )
    elif not in_domain:
        notes.append("The state is outside the training range.")
    if undecided:
        names = ", ".join(scans.assembly[sorted(undecided)])
        notes.append(f"No verdict on the shape of {names}: the core or the model may be the cause.")

    findings = []
    for row in range(len(states)):
        if row not in wires:
            findings.append(unchecked(scans, row))
            continue
        wire, diagnosis = wires[row], diagnoses.get(row)
        name = scans.assembly[row] if diagnosis else model.assemblies[wire.assembly]
        if diagnosis and row not in undecided:
            diagnosis = _marked(diagnosis, suspects.get(wire.assembly, []))
        labels = {"cycle": cycle, "assembly": name, "in_domain": inside[row]}
        findings.append(
            finding(labels, wire, expectations[row], diagnosis, inspector.band, row in undecided)
        )
    return findings, summary | {"in_domain": in_domain, "note": " ".join(notes)}


def _undecided(
    diagnoses: dict[int, Diagnosis],
    inside: dict[int, bool],
    unfamiliar: dict[int, bool],
    inspector: Inspector,
) -> set[int]:
    """The wires whose shape the model is in no position to judge."""
    odd = {row for row, found in diagnoses.items() if SHAPE_FAULTS.intersection(found.faults)}
    outside = {row for row in diagnoses if not inside[row]}
    # Against a wrong expectation, a sound wire's points look like spikes too.
    guessed = {
        row
        for row, found in diagnoses.items()
        if (row in odd or SPIKES in found.faults) and unfamiliar[row]
    }
    if len(diagnoses) < MIN_WIRES:
        return outside | guessed
    if len(odd) > max((MAX_ODD_SHARE_OUTSIDE if outside else MAX_ODD_SHARE) * len(diagnoses), 1):
        return odd | guessed
    weak = {row for row in odd & outside if not diagnoses[row].beyond_doubt(inspector.limits)}
    return weak | guessed


def _marked(diagnosis: Diagnosis, suspects: list[int]) -> Diagnosis:
    if diagnosis.fit.cluster in suspects and UNKNOWN not in diagnosis.faults:
        return replace(diagnosis, faults=[*diagnosis.faults, SUSPECT])
    return diagnosis


def _wrong_heights(grid: np.ndarray, z: np.ndarray) -> str:
    overlap = min(z.max(), grid[-1]) - max(z.min(), grid[0])
    if overlap >= MIN_OVERLAP * max(np.ptp(z), np.ptp(grid)):
        return ""
    return (
        f"Not checked: z runs from {z.min():g} to {z.max():g}, and the model's from "
        f"{grid[0]:g} to {grid[-1]:g}. Give z in the training's unit and from its origin."
    )


def _states(model: FluxModel, profiles: Profiles) -> np.ndarray:
    columns = [match_heading(name, profiles.state.columns) for name in model.state_columns]
    if None in columns:
        raise InputError(
            f"The scans lack the state column '{model.state_columns[columns.index(None)]}'. "
            f"The model needs {', '.join(model.state_columns)}."
        )
    return profiles.state[columns].to_numpy(dtype=float)


def _suspects(model: FluxModel, settings: CheckSettings) -> dict[int, list[int]]:
    suspects = {}
    for name, clusters in settings.suspect_clusters.items():
        if (match := match_name(name, model.assemblies)) is None:
            raise InputError(
                f"suspect_clusters names the assembly '{name}', which the model lacks."
                + suggestion(name, model.assemblies)
            )
        number = model.assemblies.index(match)
        if max(clusters, default=0) >= (count := model.regressor.n_clusters[number]):
            raise InputError(
                f"suspect_clusters names cluster {max(clusters)} of {match}, for which the model "
                f"has {count}. Clusters count from 0."
            )
        suspects[number] = clusters
    return suspects

"""Checking each trace against the others in its file, with no model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from reactorml.errors import InputError
from reactorml.flux.check.diagnosis import SHAPE_FAULTS, SPIKES, UNKNOWN, Diagnosis, Fit
from reactorml.flux.check.gross import gross_points
from reactorml.flux.check.learning import (
    diagnose_all,
    has_enough,
    learn_limits,
    learn_spread,
    make_wire,
)
from reactorml.flux.check.result import Check, above_zero, assemble, finding, unchecked
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.check.spread import Expectation
from reactorml.flux.check.wire import Wire
from reactorml.flux.scans.grid import column_means, common_grid, onto_grid
from reactorml.flux.scans.medians import median_of_others
from reactorml.flux.scans.profiles import Profiles
from reactorml.parallel import one_blas_thread

MIN_PEERS = 5
FIRST_TRUSTED = 0.7
ROUNDS = 3
MAX_UNLIKE_SHARE = 0.1
MAX_KIND_DISTANCE = 0.3
"""One minus the mean correlation between the departures of traces of one kind."""


def check_peers(profiles: Profiles, settings: CheckSettings) -> Check:
    """Judge each trace by the median of its cycle's others, and by its assembly's other cycles."""
    if settings.suspect_clusters:
        raise InputError("suspect_clusters needs a trained model: peers have no clusters.")
    if settings.limits:
        raise InputError("limits needs a trained model: peers have no levels.")
    rows = np.flatnonzero([has_enough(values) for values in profiles.values])
    if len(rows) < MIN_PEERS:
        raise InputError(
            f"Checking against peers needs {MIN_PEERS} traces of ten points or more, and the data "
            f"have {len(rows)}. Add traces, or check them against a trained model."
        )
    usable = profiles.select(rows)
    with one_blas_thread():
        judged = _judge(usable, settings, FIRST_TRUSTED)
        kind = np.zeros(len(usable), dtype=int)
        for members in _other_kinds(judged):
            kind[members] = kind.max() + 1
            again = _judge(usable.select(members), settings, trusted=1.0)
            for index, one in zip(members, again, strict=True):
                judged[index] = one.with_gross_points()

    unlike = np.array([one.is_unknown for one in judged])
    findings = {row: unchecked(profiles, row) for row in range(len(profiles))}
    cycles = []
    for cycle in profiles.cycles:
        own = np.flatnonzero(usable.cycle == cycle)
        mixed = np.sum((unlike & (kind == 0))[own]) > max(MAX_UNLIKE_SHARE * len(own), 1)
        undecided = unlike & (mixed | (kind > 0))
        for index in own:
            labels = {"cycle": cycle, "assembly": usable.assembly[index], "in_domain": True}
            found = finding(labels, *judged[index], undecided[index])
            findings[rows[index]] = replace(found, row=found.row | {"cluster": kind[index]})
        notes = [
            f"{', '.join(usable.assembly[own[kind[own] == number]])} are of another kind than the "
            f"rest (cluster {number}), and were judged against each other. Make sure that "
            "this is real."
            for number in np.setdiff1d(kind[own], [0])
        ]
        if undecided[own].any():
            notes.append(
                f"No verdict on the shape of {', '.join(usable.assembly[own[undecided[own]]])}: so "
                "many are unlike the rest that they may be of other kinds. Train a model."
            )
        summary = {"cycle": cycle, "core_state_changed": False, "core_nrmse": np.nan}
        cycles.append(summary | {"in_domain": True, "note": " ".join(notes)})
    notes = ["Traces are compared with each other, so a fault that most of them share is not seen."]
    if short := len(profiles) - len(rows):
        notes.append(f"Not checked, for too few points with a signal: {short} of the traces.")
    return above_zero(assemble(list(findings.values()), cycles, notes))


class _Judged(NamedTuple):
    wire: Wire
    expectation: Expectation
    diagnosis: Diagnosis | None
    band: float

    @property
    def is_unknown(self) -> bool:
        return bool(self.diagnosis and UNKNOWN in self.diagnosis.faults)

    def with_gross_points(self) -> _Judged:
        """A few traces may learn one of their own spikes as usual, so those are sought apart."""
        if (found := self.diagnosis) is None:
            return self
        gross = gross_points(self.wire, found.fit.shape) & (found.marks == "")
        if not gross.any():
            return self
        fit = Fit(self.wire, self.expectation, 0, found.fit.z, found.fit.used & ~gross)
        faults = list(dict.fromkeys([*found.faults, SPIKES]))
        marks = np.where(gross, SPIKES, found.marks)
        return self._replace(diagnosis=replace(found, faults=faults, fit=fit, marks=marks))


def _judge(profiles: Profiles, settings: CheckSettings, trusted: float) -> list[_Judged]:
    """Each trace against the others. The spread is first learnt from a `trusted` share of them."""
    wires, expected = _compare(profiles)
    apart = np.array(
        [np.std(w.departure(e)[1] * e[0]) for w, e in zip(wires, expected, strict=True)]
    )
    level = np.ones(len(wires))
    for own in _groups(profiles.cycle):
        level[own] = (np.median(apart[own]) / (np.median(apart) + 1e-12)) ** 2 + 1e-3
    # Starting from the traces most alike keeps a common fault from passing as usual.
    apart /= np.sqrt(level)
    sound = apart <= np.quantile(apart, trusted)
    for _ in range(ROUNDS):
        _, expectations, band = learn_spread(wires, expected, level, sound)
        limits = learn_limits(wires, expectations)
        diagnoses = diagnose_all(wires, expectations, limits, settings)
        passed = np.array([bool(d and SHAPE_FAULTS.isdisjoint(d.faults)) for d in diagnoses])
        sound = passed if passed.sum() >= MIN_PEERS else sound
    return [_Judged(*parts, band) for parts in zip(wires, expectations, diagnoses, strict=True)]


def _other_kinds(judged: list[_Judged]) -> list[np.ndarray]:
    """Groups of traces of unknown shape that depart from the rest in the same way."""
    rows = np.flatnonzero([one.is_unknown for one in judged])
    if len(rows) < MIN_PEERS:
        return []
    departures = []
    for wire, expectation, *_ in (judged[row] for row in rows):
        departures.append(wire.departure(expectation.shapes)[1] * expectation.shapes[0])
    labels = fcluster(linkage(departures, "average", "cosine"), MAX_KIND_DISTANCE, "distance")
    return [rows[members] for members in _groups(labels)]


def _compare(profiles: Profiles) -> tuple[list[Wire], list[np.ndarray]]:
    """Each trace as a wire, and the shape, (1, n), that the others lead one to expect."""
    grid = common_grid(profiles.z)
    values = onto_grid(profiles.z, profiles.values, grid)
    typical = np.maximum(column_means(values / np.nanmean(values, axis=1, keepdims=True)), 1e-6)
    prior = typical[None] / typical.mean()
    wires = [make_wire(profiles, row, 0, grid, prior, np.ones(1)) for row in range(len(profiles))]
    departures = np.array([wire.departure(prior)[1] for wire in wires])

    shared, particular = np.zeros((2, *departures.shape))
    for own in _groups(profiles.cycle):
        shared[own] = median_of_others(departures[own])
    for number, own in enumerate(_groups(profiles.assembly), 1):
        particular[own] = median_of_others((departures - shared)[own])
        for row in own:
            wires[row] = replace(wires[row], assembly=number)
    hints = shared + particular
    return wires, [wire.expected(hint) for wire, hint in zip(wires, hints, strict=True)]


def _groups(labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each label that has enough of them to be each other's peers."""
    groups = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return [rows for rows in groups if len(rows) >= MIN_PEERS]

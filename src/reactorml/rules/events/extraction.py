"""From a log to its timeline: which changes are actions, and which are events to foretell."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np
from pydantic import Field

from reactorml.errors import InputError
from reactorml.names import listed, match_heading, match_name, suggestion
from reactorml.rules.events.control_filter import Change, filter_controls, moves
from reactorml.rules.events.measures import Steps, known_steps
from reactorml.rules.events.settings import EventSettings
from reactorml.rules.events.states import State, StateSettings, fit_state, state_notes
from reactorml.rules.events.timeline import BRIEF, Target, Timeline
from reactorml.rules.log.batches import DAY
from reactorml.rules.log.series import Log, Series, Switch
from reactorml.stored import Fitted
from reactorml.units import convert

logger = logging.getLogger(__name__)

FEW_SAMPLES = 5
MIN_TICKS = 10
SELECTOR = np.arange(-1, 10)


class EventDefinitions(Fitted):
    """All that is learned from the training batches before any rule is mined.

    Attributes
    ----------
    alarms : the changes of alarms that are targets, searched up to `alarm_lag` seconds.
    actions : each the changes of one control, or of several that always switched together.
    notes : what was dropped, merged or set otherwise than asked.
    units : of the signals and set-points that state one.
    """

    states: list[State]
    alarms: list[Change]
    alarm_lag: float
    actions: list[list[Change]]
    notes: list[str]
    units: dict[str, str] = Field({})

    @property
    def signals(self) -> list[str]:
        """The analog signals that `timeline` needs."""
        return list(dict.fromkeys(state.signal for state in self.states))

    @property
    def controls(self) -> list[str]:
        """The controls that were kept."""
        return sorted({change.switch for action in self.actions for change in action})

    @property
    def setpoints(self) -> list[str]:
        """Those of the controls that are set-points."""
        return sorted({action[0].switch for action in self.actions if action[0].before is None})

    def changes(self, action: str) -> list[Change]:
        """The changes that make up an action."""
        return self._actions[action]

    def signal_of(self, target: str) -> str:
        """The analog signal, or the alarm, behind a target."""
        return self._targets[target][0]

    def describe(self, target: str) -> str:
        """A target in plain words."""
        return self._targets[target][1]

    def describe_action(self, action: str) -> str:
        """An action in plain words."""
        return " and ".join(map(self._describe_change, self._actions[action]))

    def in_own_units(self, log: Log) -> Log:
        """The log with its signals and set-points in the units of the one that was mined."""
        analogs, setpoints, units = dict(log.analogs), dict(log.setpoints), dict(log.units)
        for own, unit in self.units.items():
            for signals in (analogs, setpoints):
                name = match_heading(own, signals)
                if name and log.units.get(name, unit) != unit:
                    values = convert(signals[name].values, log.units[name], unit, name)
                    signals[name], units[name] = Series(signals[name].times, values), unit
                    logger.info("Converted '%s' from %s to %s.", name, log.units[name], unit)
        return replace(log, analogs=analogs, setpoints=setpoints, units=units)

    def timeline(self, log: Log) -> Timeline:
        """The actions and events of a log, warning of controls that are missing or have parted."""
        found, differences = self._occurrences(log)
        for difference in differences:
            logger.warning("%s", difference)
        codes = np.repeat(np.arange(len(found)), [len(times) for times, _ in found])
        times, sizes = (np.concatenate([np.empty(0), *(f[n] for f in found)]) for n in (0, 1))
        order = np.argsort(times, kind="stable")
        return Timeline(
            batches=log.batches,
            bounds=log.bounds,
            step=log.step,
            actions=list(self._actions),
            action_times=times[order],
            action_codes=codes[order],
            targets=[
                replace(target, own=frozenset(self._actions_by_switch[self.signal_of(target.name)]))
                for target in self._find_targets(log)
            ],
            action_sizes=sizes[order],
            offsets=log.offsets,
        )

    def _find_targets(self, log: Log) -> Iterator[Target]:
        for state in self.states:
            runs = state.runs(log, _analog(state.signal, log))
            for a, b in ((0, 1), (1, 0)):
                yield _target(f"{state.name}:{a}->{b}", runs, a, b, state.max_lag)
        for alarm in self.alarms:
            if log.journal and not alarm.name_in(log):  # it was never raised
                switch = Switch(Series(log.bounds[:, 0], np.zeros(len(log.bounds))), ["0", "1"])
            else:
                switch = log.switches[_alarm(alarm.switch, log)]
            runs = known_steps(switch.series, log, held=True).changes()
            before, after = switch.number(alarm.before or ""), switch.number(alarm.after)
            target = _target(alarm.name, runs, before, after, self.alarm_lag)
            held = runs.ends - runs.times
            leaves, enters = (held[runs.values == own].sum() for own in (before, after))
            to_rest = leaves < BRIEF * held.sum() and enters > held.sum() / 2
            yield replace(target, to_rest=bool(to_rest))

    @cached_property
    def _actions_by_switch(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for name, action in self._actions.items():
            for change in action:
                found[change.switch].add(name)
        return found

    @cached_property
    def _alarm_names(self) -> set[str]:
        return {alarm.name for alarm in self.alarms}

    def _describe_change(self, change: Change) -> str:
        if (change.before, change.after) == ("0", "1") and change.name in self._alarm_names:
            return f"the alarm {change.switch} is raised"
        return change.describe()

    @cached_property
    def _actions(self) -> dict[str, list[Change]]:
        return {_action_name(action): action for action in self.actions}

    @cached_property
    def _targets(self) -> dict[str, tuple[str, str]]:
        return {
            f"{state.name}:{change}": (state.signal, state.describe(entering, unit))
            for state in self.states
            for unit in [self.units.get(state.signal, "")]
            for change, entering in (("0->1", True), ("1->0", False))
        } | {alarm.name: (alarm.switch, self._describe_change(alarm)) for alarm in self.alarms}

    def _occurrences(self, log: Log) -> tuple[list[tuple[np.ndarray, np.ndarray]], list[str]]:
        """Each action's times and sizes, and notes."""
        changes = {change.switch: change for action in self.actions for change in action}
        names = {control: changes[control].name_in(log) for control in self.controls}
        missing = [control for control, name in names.items() if not name and not log.journal]
        if missing and len(missing) == len(names):
            raise InputError(
                f"The log has none of the controls of these rules: {listed(missing)}. "
                "Export them with the signals."
            )
        notes = [f"Not in the log, so never seen to switch: {listed(missing)}."] if missing else []
        found, never = [], (np.empty(0), np.empty(0))
        for name, action in self._actions.items():
            each = [c.occurrences(log, own) for c in action if (own := names[c.switch])] or [never]
            if len(each) == 1:
                found += each
                continue
            times = reduce(np.intersect1d, (times for times, _ in each))
            found.append((times, np.zeros(len(times))))
            apart = np.setdiff1d(np.concatenate([times for times, _ in each]), times)
            if len(apart):
                notes.append(
                    f"The controls in '{name}' always switched together in training. Here some "
                    f"switch without the others, first at {log.stamp(apart[:1])[0]} "
                    f"({len(apart)} in all), which does not count as that action."
                )
        return found, notes


def pace_of(log: Log) -> float:
    """Seconds between a log's samples or, if it holds changes only, between its clock's ticks."""
    if not log.change_only:
        return log.step
    every = [*(s.series for s in log.switches.values()), *log.setpoints.values()]
    times = np.unique(np.concatenate([s.times for s in [*every, *log.analogs.values()]]))
    times = log.own_times(np.setdiff1d(times, log.bounds[:, 0]))
    tick = np.gcd.reduce((np.diff(times) * 1e6).round().astype(np.int64)) / 1e6
    # A few times share a large divisor by chance.
    return float(np.clip(tick, log.step, DAY)) if len(times) > MIN_TICKS else log.step


def fit_events(log: Log, settings: EventSettings) -> EventDefinitions:
    """Fit the states' cut-offs, and filter the controls."""
    named = list(dict.fromkeys(name for name in settings.alarms for name in _alarms(name, log)))
    journalled = [name for name in log.alarms if name not in named]
    setpoints = [
        name for name in log.setpoints if name not in named and not _is_selector(name, log)
    ]
    switches = [name for name in log.switches if name not in {*named, *journalled, *setpoints}]
    if not switches and not setpoints and not journalled:
        raise InputError(
            f"The log has no switches{' but its alarms' if named else ''}, so it shows no "
            "operator's action. Export the controls too, or name their columns in `controls`."
        )
    gap = settings.gap(pace := pace_of(log))
    states, notes = _fit_states(log, settings, gap)
    actions, filtered = filter_controls(
        log, switches, setpoints, settings.min_support, settings.max_switching
    )
    # A journal's alarms are foretold by controls and by each other. Their clearing is no event.
    raised = [Change(switch=name, before="0", after="1") for name in journalled]
    actions += [[change] for change in raised]
    if not actions:
        filtered.insert(0, "No control is left to make a rule from.")
    changes = [
        change
        for alarm in named
        for change in _alarm_changes(log, alarm)
        if alarm not in log.alarms or change.after == "1"
    ]
    changes = changes or raised
    if not states and not changes:
        raise InputError(
            "The log has no event to foretell: no analog signal varies its pace within a batch, "
            "and no alarm is named. Export the signals too, check `batch`, or list switches in "
            "`alarms`."
        )
    lags = [state.max_lag for state in states] + [gap] * bool(changes)
    if min(lags) < FEW_SAMPLES * pace:
        notes.append(
            f"The log's times are {pace:g} s apart, and lags are searched only up to "
            f"{min(lags):g} s. To find slower effects, raise max_gap or a state's max_lag."
        )
    if shared := {state.name for state in states} & {*named, *journalled}:
        raise InputError(f"'{min(shared)}' is both a state and an alarm. Rename the state.")
    used = {*(state.signal for state in states), *setpoints}
    return EventDefinitions(
        states=states,
        alarms=changes,
        alarm_lag=gap,
        actions=sorted(actions, key=_action_name),
        notes=notes + filtered,
        units={name: unit for name, unit in log.units.items() if name in used},
    )


def _is_selector(name: str, log: Log) -> bool:
    """Whether a control that may be either has numbered positions, and is no set-point."""
    values = log.setpoints[name].values
    return name in log.switches and bool(np.isin(values[~np.isnan(values)], SELECTOR).all())


def _fit_states(log: Log, settings: EventSettings, gap: float) -> tuple[list[State], list[str]]:
    wanted = settings.states or [
        StateSettings.model_validate({"signal": signal, "direction": direction})
        for signal in log.analogs
        for direction in ("high", "low")
    ]
    states, notes, idle = [], [], []
    for entry in wanted:
        state = fit_state(log, entry, _analog(entry.signal, log), gap)
        if not settings.states and (state is None or state.share == 0):
            idle.append(entry.label)
        elif state is None:
            span = "two good values in a row"
            if entry.method == "moving_average":
                span = f"good values for longer than the window, {entry.window:g} s"
            raise InputError(
                f"The state {entry.label} cannot be computed: in no batch has '{entry.signal}' "
                f"{span}. Check the signal and the state's settings."
            )
        else:
            states.append(state)
            notes += state_notes(state, entry)
    if idle:
        notes.append(f"Left out, as the signal never moves that way: {listed(idle)}.")
    return states, notes


def _alarm_changes(log: Log, alarm: str) -> list[Change]:
    """Both ways between an alarm's two positions or, if it has more, between those seen to meet."""
    positions = log.switches[alarm].positions
    pairs: Iterable[tuple[str, str]] = (
        [(positions[0], positions[1])] if len(positions) == 2 else moves(log, alarm)
    )
    both = sorted({move for a, b in pairs for move in ((a, b), (b, a))})
    return [Change(switch=alarm, before=before, after=after) for before, after in both]


def _action_name(action: list[Change]) -> str:
    return " + ".join(change.name for change in action)


def _target(name: str, runs: Steps, before: int, after: int, max_lag: float) -> Target:
    first = runs.first
    happens = ~first & (runs.values == after) & (np.roll(runs.values, 1) == before)
    return Target(
        name=name,
        times=runs.times[happens],
        observed=np.column_stack([runs.times, runs.until])[first],
        possible=np.column_stack([runs.times, runs.ends])[runs.values == before],
        max_lag=max_lag,
    )


def _analog(name: str, log: Log) -> str:
    if match_name(name, log.analogs) is None and match_name(name, log.switches):
        raise InputError(
            f"'{name}' is a switch, and a state needs an analog signal. To foretell its changes, "
            "list it in `alarms`."
        )
    return find_signal(name, log.analogs, "analog signal")


def _alarms(name: str, log: Log) -> list[str]:
    """The alarm of that name or, for a journal's tag, those of all its conditions."""
    conditions = [own for own in log.alarms if match_name(own.rpartition("_")[0], [name])]
    return conditions if conditions and not match_name(name, log.switches) else [_alarm(name, log)]


def _alarm(name: str, log: Log) -> str:
    return find_signal(name, log.switches, "switch")


def find_signal(name: str, known: Collection[str], kind: str) -> str:
    """The known name that is meant, or a refusal that calls it a `kind` of signal."""
    if (found := match_heading(name, known)) is None:
        cure = suggestion(name, known) or f" It has: {listed(list(known)) or 'none'}."
        raise InputError(f"The log has no {kind} '{name}'.{cure}")
    return found

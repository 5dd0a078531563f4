"""From a log to its timeline: which changes are actions, and which are events to foretell."""

import logging
from collections.abc import Collection, Iterable
from functools import cached_property, reduce

import numpy as np

from reactorml.errors import InputError
from reactorml.names import listed, match_name, suggestion
from reactorml.rules.events.control_filter import Change, filter_controls, moves
from reactorml.rules.events.measures import Steps, known_steps
from reactorml.rules.events.settings import EventSettings
from reactorml.rules.events.states import State, StateSettings, fit_state, state_notes
from reactorml.rules.events.timeline import Target, Timeline
from reactorml.rules.log.series import Log
from reactorml.stored import Fitted

logger = logging.getLogger(__name__)

FEW_SAMPLES = 5


class EventDefinitions(Fitted):
    """All that is learned from the training batches before any rule is mined.

    Attributes
    ----------
    alarms : the changes of alarms that are targets, searched up to `alarm_lag` seconds.
    actions : each the changes of one control, or of several that always switched together.
    notes : what was dropped, merged or set otherwise than asked.
    """

    states: list[State]
    alarms: list[Change]
    alarm_lag: float
    actions: list[list[Change]]
    notes: list[str]

    @property
    def signals(self) -> list[str]:
        """The analog signals that `timeline` needs."""
        return list(dict.fromkeys(state.signal for state in self.states))

    @property
    def controls(self) -> list[str]:
        """The controls that were kept."""
        return sorted({change.switch for action in self.actions for change in action})

    def signal_of(self, target: str) -> str:
        """The analog signal, or the alarm, behind a target."""
        return self._targets[target][0]

    def describe(self, target: str) -> str:
        """A target in plain words."""
        return self._targets[target][1]

    def describe_action(self, action: str) -> str:
        """An action in plain words."""
        return " and ".join(change.describe() for change in self._actions[action])

    def timeline(self, log: Log) -> Timeline:
        """The actions and events of a log, warning of controls that are missing or have parted."""
        times, differences = self._action_times(log)
        for difference in differences:
            logger.warning("%s", difference)
        codes = np.repeat(np.arange(len(times)), [len(found) for found in times])
        joined = np.concatenate(times)
        order = np.argsort(joined, kind="stable")
        targets = []
        for state in self.states:
            runs = state.runs(log, _analog(state.signal, log))
            targets += [
                _target(f"{state.name}:{a}->{b}", runs, a, b, state.max_lag)
                for a, b in ((0, 1), (1, 0))
            ]
        for alarm in self.alarms:
            switch = log.switches[_alarm(alarm.switch, log)]
            runs = known_steps(switch.series, log, held=True).changes()
            number = {position: index for index, position in enumerate(switch.positions)}
            before, after = number.get(alarm.before, -1), number.get(alarm.after, -1)
            targets.append(_target(alarm.name, runs, before, after, self.alarm_lag))
        return Timeline(
            batches=log.batches,
            bounds=log.bounds,
            step=log.step,
            actions=list(self._actions),
            action_times=joined[order],
            action_codes=codes[order],
            targets=targets,
        )

    @cached_property
    def _actions(self) -> dict[str, list[Change]]:
        return {_action_name(action): action for action in self.actions}

    @cached_property
    def _targets(self) -> dict[str, tuple[str, str]]:
        return {
            f"{state.name}:{change}": (state.signal, state.describe(entering))
            for state in self.states
            for change, entering in (("0->1", True), ("1->0", False))
        } | {alarm.name: (alarm.switch, alarm.describe()) for alarm in self.alarms}

    def _action_times(self, log: Log) -> tuple[list[np.ndarray], list[str]]:
        names = {control: match_name(control, log.switches) for control in self.controls}
        found = {control: moves(log, name) for control, name in names.items() if name}
        missing = [control for control in names if control not in found]
        if not found:
            raise InputError(
                f"The log has none of the controls of these rules: {listed(missing)}. "
                "Export them with the signals."
            )
        notes = [f"Not in the log, so never seen to switch: {listed(missing)}."] if missing else []
        times, never = [], np.empty(0)
        for name, action in self._actions.items():
            each = [
                found[change.switch].get((change.before, change.after), never)
                for change in action
                if change.switch in found
            ] or [never]
            times.append(reduce(np.intersect1d, each))
            apart = np.setdiff1d(np.concatenate(each), times[-1])
            if len(apart):
                notes.append(
                    f"The controls in '{name}' always switched together in training. Here some "
                    f"switch without the others, first at {log.stamp(apart[:1])[0]} "
                    f"({len(apart)} in all), which does not count as that action."
                )
        return times, notes


def fit_events(log: Log, settings: EventSettings) -> EventDefinitions:
    """Fit the states' cut-offs, and filter the controls."""
    alarms = list(dict.fromkeys(_alarm(name, log) for name in settings.alarms))
    controls = [name for name in log.switches if name not in alarms]
    if not controls:
        raise InputError(
            f"The log has no switches{' but its alarms' if alarms else ''}, so it shows no "
            "operator's action. Export the controls too, or name their columns in `controls`."
        )
    states, notes = _fit_states(log, settings)
    actions, filtered = filter_controls(log, controls, settings.min_support, settings.max_switching)
    if not actions:
        raise InputError(
            f"No control is left to make a rule from. {' '.join(filtered)} Give a longer log, "
            "or change the setting named."
        )
    changes = [change for alarm in alarms for change in _alarm_changes(log, alarm)]
    if not states and not changes:
        raise InputError(
            "The log has no event to foretell: no analog signal varies its pace within a batch, "
            "and no alarm is named. Export the signals too, check `batch`, or list switches in "
            "`alarms`."
        )
    lags = [state.max_lag for state in states] + [settings.max_gap] * bool(changes)
    if min(lags) < FEW_SAMPLES * log.step:
        notes.append(
            f"The log's times are {log.step:g} s apart, and lags are searched only up to "
            f"{min(lags):g} s. To find slower effects, raise max_gap or a state's max_lag."
        )
    if shared := {state.name for state in states} & set(alarms):
        raise InputError(f"'{min(shared)}' is both a state and an alarm. Rename the state.")
    return EventDefinitions(
        states=states,
        alarms=changes,
        alarm_lag=settings.max_gap,
        actions=sorted(actions, key=_action_name),
        notes=notes + filtered,
    )


def _fit_states(log: Log, settings: EventSettings) -> tuple[list[State], list[str]]:
    wanted = settings.states or [
        StateSettings.model_validate({"signal": signal, "direction": direction})
        for signal in log.analogs
        for direction in ("high", "low")
    ]
    states, notes, idle = [], [], []
    for entry in wanted:
        state = fit_state(log, entry, _analog(entry.signal, log), settings.max_gap)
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
    return _find(name, log.analogs, "analog signal")


def _alarm(name: str, log: Log) -> str:
    return _find(name, log.switches, "switch")


def _find(name: str, known: Collection[str], kind: str) -> str:
    if (found := match_name(name, known)) is None:
        cure = suggestion(name, known) or f" It has: {listed(list(known)) or 'none'}."
        raise InputError(f"The log has no {kind} '{name}'.{cure}")
    return found

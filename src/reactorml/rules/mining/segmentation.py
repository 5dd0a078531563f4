"""The paper's segmentation: runs of actions that an event ends (S), and the rest (S')."""

import numpy as np

from reactorml.rules.events.timeline import Target, Timeline
from reactorml.rules.mining.outcomes import ROUNDING
from reactorml.rules.patterns.sequences import Sequences


def assign(
    timeline: Timeline, target: Target, max_gap: float, max_length: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each itemset in order of time, the number of its sequence, and whether that is in S.

    A run ends at a pause above `max_gap` seconds, at its batch's end, or at the event, which
    follows actions with its own timestamp. The last `max_length` itemsets of a run that the event
    ends go into S. All others go into S', cut from the run's start into pieces of that length.
    """
    times = np.unique(timeline.action_times)
    batches = timeline.batch_of(times)
    next_event = np.append(target.times, np.inf)[np.searchsorted(target.times, times)]
    next_action = np.append(times, np.inf)[1:]

    def reaches(later: np.ndarray) -> np.ndarray:
        return (later - times <= max_gap + ROUNDING) & (timeline.batch_of(later) == batches)

    ended_by_event = (next_event < next_action) & reaches(next_event)
    is_last = ended_by_event | ~reaches(next_action)
    runs = is_last.cumsum() - is_last
    lasts = np.flatnonzero(is_last)[runs]
    firsts = np.searchsorted(runs, runs)
    places = np.arange(len(times))
    in_s = ended_by_event[lasts] & (lasts - places < max_length)
    opens = np.where(in_s, lasts - places == max_length - 1, (places - firsts) % max_length == 0)
    return (opens | (places == firsts)).cumsum(), in_s


def segment(
    timeline: Timeline, target: Target, max_gap: float, max_length: int
) -> tuple[Sequences, Sequences]:
    """S and S' of `assign`, whose labels are numbers in `timeline.actions`."""
    owners, in_s = assign(timeline, target, max_gap, max_length)
    itemsets = np.unique(timeline.action_times, return_inverse=True)[1]

    def database(chosen: np.ndarray) -> Sequences:
        kept = chosen[itemsets]
        return Sequences.from_arrays(
            timeline.action_codes[kept], (chosen.cumsum() - 1)[itemsets[kept]], owners[chosen]
        )

    return database(in_s), database(~in_s)

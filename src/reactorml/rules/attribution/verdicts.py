"""Among the rules that are beyond chance for one event, the findings and what explains the rest.

The likeliest cause is taken first. Each other rule must then hold where no finding could account
for the event, and against the process's cycles.
"""

from enum import IntEnum

import numpy as np

from reactorml.rules.attribution.cycles import TIME_OF_DAY, USUAL_DURATION, Cycles, ends_by_itself
from reactorml.rules.attribution.trials import Trials
from reactorml.rules.events.responses import Responses
from reactorml.rules.mining.evidence import Counter
from reactorml.rules.mining.rule import Rule

# Log likelihood ratios: one-sided tests at 2.5% and 0.7%.
TELLING, CLEAR = 1.92, 3.0
SLOW_SAMPLES = 4
COARSE = 60.0
"""In a log with samples this far apart [s], an effect often shares its cause's timestamp."""


class Standing(IntEnum):
    """What a rule is worth as a cause before its counts are compared; the lowest is best."""

    CAUSE = 0
    LEAVES_SIGNAL = 1
    """Another action turns the event's signal at once, and this one does not."""
    ANSWER = 2
    """An alarm, or the answer to one, which may lie between a cause and the event."""
    ORDER_UNKNOWN = 3


class Attribution:
    """Judges the significant `rules` of one event, and marks them in place."""

    def __init__(
        self, rules: list[Rule], counter: Counter, responses: Responses | None, alpha: float
    ) -> None:
        self._timeline, self._responses = counter.timeline, responses
        self._all = [Trials(rule, counter) for rule in rules]
        self._cycles = Cycles(counter.timeline, self._all[0].target)
        # The chance of a likelihood ratio above this is at most alpha, over all last actions.
        self._bar = np.log(len({rule.itemsets[-1] for rule in rules}) / alpha)
        self._pushes = self._pushing()
        self._standing = {trials: self._find_standing(trials) for trials in self._all}

    def findings(self) -> list[tuple[Standing, float, Rule]]:
        """The rules that stay significant, with their standing and their merit."""
        for trials in self._all:
            self._screen(trials)
        waiting = sorted((t for t in self._all if t.rule.significant), key=self._rank)
        kept: list[Trials] = []
        while waiting:
            kept.append(leader := self._leader(waiting, kept))
            waiting = [t for t in waiting if t is not leader and self._holds(t, kept)]
        # A rule that was taken early may be explained by those taken after it.
        for trials in kept[::-1]:
            peers = [t for t in kept if t is not trials and self._may_displace(t, trials)]
            if not self._holds(trials, peers):
                kept.remove(trials)
        self._name_explanations(kept)
        return [(self._standing[trials], trials.merit, trials.rule) for trials in kept]

    def _pushing(self) -> set[Trials]:
        """The slow rules whose last action turns the signal about as much as any does."""
        slow = [trials for trials in self._all if self._is_slow(trials)]
        if not self._responses or not slow:
            return set()
        # The shortest span tells best which action it is, and a longer one sees through noise.
        for share in (0, 1 / 16, 1 / 4):
            rates = {}
            for trials in slow:
                span = max(2 * self._timeline.step, share * (trials.rule.median_lag or 0))
                times = trials.times[trials.hit]
                rates[trials] = self._responses.push(times, trials.rule.event, span) / span
            if most := max(rates.values()):
                return {trials for trials, rate in rates.items() if rate > most / 2}
        return set()

    def _is_slow(self, trials: Trials) -> bool:
        """Whether the signal's turn at the action can be seen apart from the event itself."""
        return (trials.rule.median_lag or 0) >= SLOW_SAMPLES * self._timeline.step

    def _find_standing(self, trials: Trials) -> Standing:
        rule, responses = trials.rule, self._responses
        if responses:
            rule.automatic = next(filter(None, map(responses.answers, rule.antecedent[-1])), None)
        if rule.zero_lag and self._timeline.step < COARSE:
            return Standing.ORDER_UNKNOWN
        if trials in self._pushes:
            return Standing.CAUSE
        if responses and any(map(responses.follows_trouble, rule.antecedent[-1])):
            return Standing.ANSWER
        idle = self._pushes and not self._is_abrupt(trials)
        return Standing.LEAVES_SIGNAL if idle else Standing.CAUSE

    def _is_abrupt(self, trials: Trials) -> bool:
        """Whether the signal turns somewhere between the action and an event close behind it."""
        if not self._responses or self._is_slow(trials):
            return False
        step, times, event = self._timeline.step, trials.times[trials.hit], trials.rule.event
        delays = np.arange(0, (trials.rule.median_lag or 0) + step / 2, step)
        return any(self._responses.push(times + delay, event, 2 * step) for delay in delays)

    def _rank(self, trials: Trials) -> tuple[Standing, float, bool, bool, int, float]:
        # Each further action was picked among all, which alone may gain this much.
        picking = (len(trials.actions) - 1) * (np.log(len(self._timeline.actions)) + CLEAR)
        # A number that moves in steps may be a measurement, which follows a switch.
        setpoint = bool(self._responses and self._responses.is_setpoint(trials.actions[-1]))
        rule = trials.rule
        merit = round(trials.merit - picking, 6)
        return (
            self._standing[trials],
            -merit,
            setpoint,
            rule.zero_lag,
            rule.occurrences,
            rule.median_lag or 0,
        )

    def _screen(self, trials: Trials) -> None:
        """Explain a rule that needs no rival: a reaction, an idle addition, or a cycle's."""
        rule, responses = trials.rule, self._responses
        for shorter in sorted(self._all, key=self._rank):
            if trials.extends(shorter) and shorter.needs(trials) < CLEAR:
                return _explain(rule, shorter.name)
        if self._cycles.is_on_a_timer(trials):
            rule.alike = [TIME_OF_DAY]
        if trials in self._pushes:
            return None
        if responses and any(responses.is_reaction(a, rule.event) for a in rule.antecedent[-1]):
            return _explain(rule, rule.automatic)
        bar = min(self._bar, trials.strength_without([]) / 2)
        if trials.target.is_return and ends_by_itself(trials, bar, self._timeline.step):
            return _explain(rule, USUAL_DURATION)
        for cycle, chance in self._cycles.rivals(trials):
            if trials.strength_without([], chance) < bar:
                if self._cycles.keeps_better_time(cycle, trials):
                    return _explain(rule, cycle.name)
                rule.alike = list(dict.fromkeys([*rule.alike, cycle.name]))
        return None

    def _may_displace(self, rival: Trials, trials: Trials) -> bool:
        # An action that acts after a dead time comes before any that seems to turn the signal.
        earlier = (rival.rule.median_lag or 0) > (trials.rule.median_lag or 0)
        delayed = earlier and self._standing[rival] == Standing.LEAVES_SIGNAL
        return delayed or self._standing[rival] <= self._standing[trials]

    def _leader(self, waiting: list[Trials], kept: list[Trials]) -> Trials:
        """The best in rank, unless it works only with rivals that do not need it in turn."""
        leader, beaten = waiting[0], set()
        while True:
            beaten.add(leader)
            needs = {
                rival: rival.needs(leader)
                for rival in waiting
                if rival not in beaten
                and self._may_displace(rival, leader)
                and not rival.is_family_of(leader)
            }
            rival = self._needed(leader, needs) or self._of_team(leader, needs, kept)
            if rival is None:
                return leader
            leader = rival

    def _needed(self, leader: Trials, needs: dict[Trials, float]) -> Trials | None:
        """The rival that the leader most clearly needs. `needs` is each one's need of it."""
        margins = {}
        for rival, need in needs.items():
            # One odd cycle must not unseat a rule that times the event far better.
            bar = TELLING * max(leader.rule.score / max(rival.rule.score, 1e-9), 1) ** 2
            margins[rival] = leader.needs(rival) - need - bar - CLEAR * (len(rival.actions) - 1)
        return max((r for r in margins if margins[r] > 0), key=margins.__getitem__, default=None)

    def _of_team(
        self, leader: Trials, needs: dict[Trials, float], kept: list[Trials]
    ) -> Trials | None:
        """One of several causes, if the leader only comes along with one or another of them."""
        others = [finding for finding in kept if not finding.is_family_of(leader)]
        free = [r for r, need in needs.items() if need < CLEAR and len(r.actions) == 1]
        if not (team := _covering(leader, others, free)):
            return None
        if leader.needs(*team, *others) > CLEAR + len(team) + max(needs[r] for r in team):
            return team[0]
        # Where the counts cannot choose, two causes are simpler than a sequence that hides them.
        covered = np.any([leader.together(rival) for rival in [*team, *others]], axis=0)
        simpler = len(leader.actions) > 1 and len(team) > 1 and covered[leader.hit].all()
        return team[0] if simpler else None

    def _may_explain(self, finding: Trials, trials: Trials) -> bool:
        """A frequent action that is seldom followed covers all, and explains no sure rule."""
        surer = trials.rule.confidence_low > 1.5 * finding.rule.confidence_high
        outdone = surer and self._standing[trials] <= self._standing[finding]
        return not outdone and not finding.is_family_of(trials)

    def _holds(self, trials: Trials, findings: list[Trials]) -> bool:
        """Whether the rule is beyond chance where no finding is. If not, it is explained."""
        shares = {t: trials.shared(t) for t in findings if self._may_explain(t, trials)}
        others = [other for other, share in shares.items() if share]
        if sum(shares.values()) < 1 / 3:
            return True
        cycles = [] if trials in self._pushes else self._cycles.rivals(trials)
        least = np.max([np.zeros(len(trials.times)), *(chance for _, chance in cycles)], axis=0)
        if trials.strength_without(others, least) > self._bar:
            return True
        _explain(trials.rule, max(others, key=shares.__getitem__).name)
        return False

    def _name_explanations(self, kept: list[Trials]) -> None:
        """Let each explained rule name a finding, and each finding its equals."""
        by_name = {trials.name: trials for trials in self._all}
        for trials in sorted(self._all, key=self._rank):
            other = by_name.get(trials.rule.explained_by or "")
            for _ in self._all:
                if not other or other in kept:
                    break
                trials.rule.explained_by = other.rule.explained_by
                other = by_name.get(other.rule.explained_by or "")
            if other in kept and other and self._are_alike(other, trials):
                other.rule.alike = [*other.rule.alike, trials.name]

    def _are_alike(self, finding: Trials, other: Trials) -> bool:
        """Whether neither the counts nor the signal speak for the finding against the other."""
        if len(other.actions) > 1 or other.actions[0] in finding.actions:
            return False
        lesser = self._standing[other] in (Standing.LEAVES_SIGNAL, Standing.ANSWER)
        if lesser and self._standing[finding] < self._standing[other]:
            return False
        # A much longer window shows that the event does not keep time with the other.
        as_sharp = other.rule.score >= finding.rule.score / 2
        return as_sharp and finding.shared(other) >= 0.9 and other.needs(finding) < CLEAR


def _covering(trials: Trials, given: list[Trials], rivals: list[Trials]) -> list[Trials]:
    """Rivals that, with those `given`, cover the hits and spare the misses; the purest first."""
    covers = {rival: trials.together(rival) for rival in rivals}
    left = ~np.any([np.zeros(len(trials.hit), bool), *map(trials.together, given)], axis=0)
    team = []
    while covers:
        hits = {rival: np.sum(own & left & trials.hit) for rival, own in covers.items()}
        # Laplace's rule of succession, so that a few lucky hits do not lead.
        purity = {r: (hits[r] + 1) / (np.sum(own & left) + 2) for r, own in covers.items()}
        best = max(covers, key=purity.__getitem__)
        if hits[best] < trials.hit.sum() / 10:
            break
        team.append(best)
        left &= ~covers.pop(best)
    return team


def _explain(rule: Rule, cause: str | None) -> None:
    rule.significant, rule.explained_by, rule.alike = False, cause, []

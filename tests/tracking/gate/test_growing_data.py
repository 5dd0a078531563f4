"""One seed of each of the gate's simulations. `make bench ONLY=gate` runs many."""

import pandas as pd
import pytest

from benchmarks.gate import GROWTHS
from reactorml.tracking.gate.trial import Trial
from reactorml.tracking.gate.verdict import judge


@pytest.mark.parametrize("kind", GROWTHS)
def test_good_data_take_the_alias_and_harmful_data_do_not(kind):
    outcomes = GROWTHS[kind].outcomes(seed=1)
    assert outcomes.pop("good")[0].promote
    harmful = [verdict for verdict, ratio in outcomes.values() if not ratio < 2]
    assert harmful
    assert not any(verdict.promote for verdict in harmful)


@pytest.mark.parametrize(("digits", "offset"), [(6, 0), (10, 0), (10, -273.15)])
def test_a_table_that_was_saved_again_keeps_its_cases(digits, offset):
    growth = GROWTHS["Table of runs"]
    first, new, _ = growth.draw(1)
    grown = pd.concat([first, new.assign(T=new["T"] + offset)]).rename(columns={"a": "A"})
    champion = growth.train(first)
    rival = growth.train(grown.map(lambda value: float(f"{value:.{digits}g}")))
    assert rival.cases.suit(champion.card)
    trial = Trial(champion.card, champion.model, rival.cases)
    recognised = set(trial.card.data_units) & set(rival.card.data_units)
    assert 0.95 * len(first) <= len(recognised) <= len(first)
    assert judge(rival.card, champion.card, trial).promote == (not offset)


def test_a_champion_is_scored_on_positions_in_another_letter_case():
    growth = GROWTHS["Scan history"]
    first, new, _ = growth.draw(1)
    champion = growth.train(first)
    as_learnt, respelt = (
        Trial(champion.card, champion.model, growth.read(scans)).entries()
        for scans in (new, new.assign(assembly=new.assembly.str.lower()))
    )
    assert len(as_learnt) == new.cycle.nunique()
    assert respelt == as_learnt


def test_reversed_maps_that_a_model_can_partly_learn_do_not_take_the_alias():
    # This seed's new cycles have the highest banks, so the reversal passes for their effect.
    verdict, ratio = GROWTHS["Scan history"].outcomes(seed=16)["upside down"]
    assert ratio > 2
    assert "yet to show" in verdict.reason

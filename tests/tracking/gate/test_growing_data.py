"""One seed of each of the gate's simulations. `make bench ONLY=gate` runs many."""

import pytest

from benchmarks.gate import GROWTHS


@pytest.mark.parametrize("kind", GROWTHS)
def test_good_data_take_the_alias_and_harmful_data_do_not(kind):
    outcomes = GROWTHS[kind].outcomes(seed=1)
    assert outcomes.pop("good")[0].promote
    harmful = [verdict for verdict, ratio in outcomes.values() if not ratio < 2]
    assert harmful
    assert not any(verdict.promote for verdict in harmful)


def test_reversed_maps_that_a_model_can_partly_learn_do_not_take_the_alias():
    # This seed's new cycles have the highest banks, so the reversal passes for their effect.
    verdict, ratio = GROWTHS["Scan history"].outcomes(seed=16)["upside down"]
    assert ratio > 2
    assert "yet to show" in verdict.reason

import numpy as np

from reactorml.surrogate.uncertainty.gaps import HALF_WIDTH, PLACES_A_GAP, interpolation_error


def test_four_levels_on_a_parabola_do_not_rule_out_a_kink():
    places = np.linspace(0, 1, 3 * PLACES_A_GAP + 1)
    bend = np.logaddexp(0, 12 * (places - 0.5))
    levels = slice(None, None, PLACES_A_GAP)
    parabola = np.polyval(np.polyfit(places[levels], bend[levels], 2), places)
    std = interpolation_error(places, parabola[None])
    assert (np.abs(parabola - bend) <= HALF_WIDTH * std + 1e-9).all()

"""Choosing cycles by their number or their names."""

from pydantic import BeforeValidator

from reactorml.errors import InputError
from reactorml.names import match_name


def _count_or_names(value: object) -> object:
    if isinstance(value, str):
        names = [name.strip() for name in value.split(",") if name.strip()]
        return int(value) if value.strip().isdecimal() else names
    return [str(name) for name in value] if isinstance(value, list) else value


COUNT_OR_NAMES = BeforeValidator(_count_or_names)
"""Reads the text `3` as a count, and `3,` or `A,B` as names."""


def named_cycles(cycles: list[str], names: list[str], option: str) -> list[str]:
    """The cycles that `names` mean, as the data spell them."""
    chosen = []
    for name in names:
        if (cycle := match_name(name, cycles)) is None:
            raise InputError(
                f"{option} names the cycle '{name}', which the data lack. "
                f"They run from {cycles[0]} to {cycles[-1]}."
            )
        chosen.append(cycle)
    return chosen

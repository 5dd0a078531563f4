"""A fitted model of any family, between the scalings of its inputs and its output."""

from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, SerializeAsAny, field_validator

from reactorml.networks.forward import Array
from reactorml.stored import Fitted
from reactorml.surrogate.scaling.blocks import in_blocks
from reactorml.surrogate.scaling.jumps import Jumps
from reactorml.surrogate.scaling.limits import Limits
from reactorml.surrogate.scaling.warp import Warp


class Member(Fitted):
    """What a family fits. A subclass names itself in `family`, by which a stored one is found."""

    family: str
    differentiable: ClassVar[bool] = True

    @property
    def width(self) -> int:
        """Roughly how many numbers a row needs at once, which sets the size of the blocks."""
        return 16

    def __call__(self, u: Array, xp: ModuleType = np) -> Array:
        """The warped output (n_rows,) at the warped inputs (n_rows, n_inputs)."""
        raise NotImplementedError


class Part(Fitted):
    """One fitted model, between its scalings, and its weight in a blend."""

    weight: float = 1.0
    jumps: Jumps = Field(default_factory=Jumps)
    input_warp: Warp
    output_warp: Warp
    member: SerializeAsAny[Member]
    limits: Limits = Field(default_factory=Limits)

    @field_validator("member", mode="before")
    @classmethod
    def _of_its_family(cls, member: Any) -> Any:
        if not isinstance(member, dict):
            return member
        for kind in Member.__subclasses__():
            if kind.model_fields["family"].default == member.get("family"):
                return kind.model_validate(member)
        raise ValueError(f"the family {member.get('family')!r} is unknown")

    def __call__(self, x: Array, xp: ModuleType = np) -> Array:
        """Predictions, shape (n_rows,), in the output's unit and without the weight."""

        def predict(rows: Array) -> Array:
            u = self.input_warp(self.jumps(rows, xp), xp)
            return self.limits(self.output_warp.inverse(self.member(u, xp), xp), xp)

        return in_blocks(predict, self.member.width, x) if xp is np else predict(x)


def blend(parts: list[Part], x: Array, xp: ModuleType = np) -> Array:
    """The weighted sum of the parts' predictions, shape (n_rows,)."""
    return sum(part.weight * part(x, xp) for part in parts)

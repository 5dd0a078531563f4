"""The settings of the two analyses, from keyword arguments."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from reactorml.settings import RunSettings, Settings, validated
from reactorml.simulators.fuel.settings import RodSettings
from reactorml.stored import Origin
from reactorml.uq.assimilation.calibration import AssimilationSettings
from reactorml.uq.propagation.monte_carlo import PropagationSettings


class PropagateSettings(RodSettings, PropagationSettings):
    """All settings of `surrogate propagate`."""

    seed: int = Field(0, ge=0, lt=2**32, description="Seed of the samples.")


class AssimilateSettings(AssimilationSettings, RodSettings, RunSettings):
    """All settings of `surrogate assimilate`."""

    origin: Origin | None = Field(
        None,
        description="What the measurements are. By default what their origin column says, "
        "else measured.",
    )


def amended[S: Settings](
    settings_class: type[S], settings: S | None, keywords: Mapping[str, Any], **options: Any
) -> S:
    """`settings`, with `keywords` and those `options` that are not None over them."""
    given = {} if settings is None else settings.model_dump(exclude_unset=True)
    chosen = {name: value for name, value in options.items() if value is not None}
    return validated(settings_class, {**given, **keywords, **chosen})

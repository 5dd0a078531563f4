"""The base of all settings."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from reactorml.errors import InputError
from reactorml.names import suggestion

MAX_JOBS = 4096


class Settings(BaseModel):
    """Immutable settings that refuse a misspelt key."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class RunSettings(Settings):
    """What every command that computes takes."""

    seed: int = Field(0, ge=0, lt=2**32, description="Seed of every random choice.")
    jobs: int | None = Field(
        None, ge=1, le=MAX_JOBS, description="Parallel workers. By default, one a core."
    )


def validated[Model: BaseModel](
    model_class: type[Model], values: Mapping[str, Any], sources: Mapping[str, str] | None = None
) -> Model:
    """Settings from `values`, or an error naming each bad one and, by `sources`, its option."""
    try:
        return model_class.model_validate(values)
    except ValidationError as error:
        raise InputError(_explain(error, model_class, sources or {})) from error


def _explain(
    error: ValidationError, model_class: type[BaseModel], sources: Mapping[str, str]
) -> str:
    fields = model_class.model_fields
    problems: dict[str, list[str]] = {}
    for problem in error.errors():
        path = [str(part) for part in problem["loc"]]
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if not path:
            problems.setdefault(message, [])
            continue
        where = f"{sources[path[0]]}: " if path[0] in sources else ""
        if problem["type"] == "extra_forbidden":
            unknown = f"{where}there is no setting '{'.'.join(path)}'."
            if len(path) == 1:
                unknown += suggestion(path[0], fields) or f" The settings are: {', '.join(fields)}."
            problems[unknown] = []
        elif problem["type"] == "missing":
            problems[f"{where}the setting '{'.'.join(path)}' is required."] = []
        else:
            refusal = f"{where}'{path[0]}' cannot be {problem['input']!r}."
            problems.setdefault(refusal, []).append(message)
    return "\n".join(
        f"{refusal} {'; or '.join(rules)}." if rules else refusal
        for refusal, rules in problems.items()
    )

"""A commented params.yaml, from the settings' own descriptions and defaults."""

import io
import textwrap
from collections.abc import Collection
from typing import Any

from ruamel.yaml import YAML

from reactorml.settings import Settings

ONLY_IF_GIVEN = ("registers", "scheduler")
"""The pipeline's last stage registers in any case, and a null would hide REACTORML_SCHEDULER."""


def params_text(stage: str, settings: Settings, leading: Collection[str]) -> str:
    """All settings under the key `stage`, with the `leading` ones first.

    Defaults are written too: `dvc exp run -S` changes only keys that the file has.
    """
    values = without_interpolation(settings.model_dump(mode="json", by_alias=True))
    fields = type(settings).model_fields
    entries: dict[bool, list[str]] = {True: [], False: []}
    for name, field in fields.items():
        if name in ONLY_IF_GIVEN and name not in leading:
            continue
        key = field.alias or name
        comment = textwrap.fill(
            field.description or "", 96, initial_indent="# ", subsequent_indent="# "
        )
        entries[name in leading].append(f"{comment}\n{_yaml(key, values[key])}")
    sections = [
        "# --- Given to `reactorml init`, or found in the data. Check these. ---\n",
        *entries[True],
        "# --- Defaults. null leaves the choice to reactorml. ---\n",
        *entries[False],
    ]
    return f"{stage}:\n" + textwrap.indent("\n".join(sections), "  ")


def without_interpolation(value: Any) -> Any:
    """`value` with `${` written as `$ {`, which names the same column, as spaces do not count.

    `dvc exp run -S` expands `${...}` anywhere in params.yaml, and removes an escape on saving.
    """
    if isinstance(value, dict):
        return {key: without_interpolation(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_interpolation(item) for item in value]
    return value.replace("${", "$ {") if isinstance(value, str) else value


def _yaml(key: str, value: Any) -> str:
    if value is None:
        return f"{key}: null\n"
    yaml, text = YAML(), io.StringIO()
    yaml.width = 10_000
    yaml.dump({key: value}, text)
    return text.getvalue()

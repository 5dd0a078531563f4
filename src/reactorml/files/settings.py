"""Settings from `--params FILE[:KEY]`, `--set key=value` and a command's own options.

Each YAML scalar keeps its spelling until the settings model says what it is. So the cycle
`01` stays `01`, the cycle `1.10` is not 1.1, and `1e-3` is a number wherever one is wanted.
"""

import re
import types
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from reactorml.errors import InputError
from reactorml.files.tables.text import check_file, read_utf8
from reactorml.names import name_key, suggestion
from reactorml.settings import validated

MAX_BYTES = 1_000_000
MAX_VALUES = 1_000_000
MAX_DEPTH = 50
# Long text counts as several values, since every alias of it is read again.
LETTERS_A_VALUE = 100
_SPACING = re.compile("(?:^|(?<=[-:,]))[ \u00a0]+", re.MULTILINE)


class _Scalar(str):
    """An unquoted number or boolean as it was typed, with YAML's reading of it in `value`."""

    value: Any


class _SpellingConstructor(SafeConstructor):
    def construct_document(self, node: Any) -> Any:
        _check_expansion(node)
        return super().construct_document(node)

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        value = super().construct_object(node, deep)
        if not isinstance(node, ScalarNode) or value is None or isinstance(value, str):
            return value
        scalar = _Scalar(node.value)
        scalar.value = value
        return scalar


def _check_expansion(root: Node) -> None:
    """A few aliases can stand for billions of values, or for themselves."""
    level, count = [root], 0
    for _ in range(MAX_DEPTH):
        branches = [node for node in level if not isinstance(node, ScalarNode)]
        count += sum(len(node.value) for node in branches)
        count += sum(len(n.value) // LETTERS_A_VALUE for n in level if isinstance(n, ScalarNode))
        if count > MAX_VALUES:
            break
        if not branches:
            return
        level = [
            child
            for node in branches
            for entry in node.value
            for child in (entry if isinstance(node, MappingNode) else [entry])
        ]
    raise RecursionError


def read_yaml(path: Path) -> Any:
    """A YAML file as plain Python values."""
    return _as_typed(_read(Path(path)), Any)


def load_settings[Model: BaseModel](
    model_class: type[Model], params: str | None, assignments: Sequence[str], **options: Any
) -> Model:
    """Validate `params`, overridden by `assignments`, overridden by `options` that are not None."""
    layers = [(f"--params {params}", _read_section(params))] if params else []
    layers += [(f"--set {text}", _parse_assignment(text)) for text in assignments or ()]
    layers += [
        (f"--{key.replace('_', '-')}", {key: value})
        for key, value in options.items()
        if value is not None
    ]
    values: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for source, layer in layers:
        typed = _as_typed(layer, model_class)
        values = _merged(values, typed)
        sources |= dict.fromkeys(typed, source)
    return validated(model_class, values, sources)


def _parse(text: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _SpellingConstructor
    # Text copied from a web page has no-break spaces, which YAML takes for part of a word.
    text = _SPACING.sub(lambda spaces: " " * len(spaces[0]), text)
    return yaml.load(text)


def _read(path: Path) -> Any:
    check_file(path, MAX_BYTES)
    try:
        return _parse(read_utf8(path).decode())
    except RecursionError:
        raise InputError(
            f"{path}, with its aliases written out, is above the limit of {MAX_VALUES:,} values "
            f"or {MAX_DEPTH} levels. Check that it is the right file."
        ) from None
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(
            f"{place} is not valid YAML: {getattr(error, 'problem', error)}. Write each setting "
            "once, as `key: value`, and indent with spaces."
        ) from error


def _read_section(params: str) -> dict[str, Any]:
    file, _, keys = str(params).rpartition(":")
    if not file or Path(params).exists() or "/" in keys or "\\" in keys:
        file, keys = str(params), ""
    section = _read(Path(file))
    for key in keys.split(".") if keys else []:
        known = list(section) if isinstance(section, dict) else []
        if key not in known:
            raise InputError(
                f"{file} has no key '{keys}'.{suggestion(key, known)} "
                f"The keys at that level are: {', '.join(map(str, known)) or 'none'}."
            )
        section = section[key]
    if section is not None and not isinstance(section, dict):
        raise InputError(f"{params} must hold settings as `key: value`, one a line.")
    return section or {}


def _parse_assignment(assignment: str) -> dict[str, Any]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals):
        raise InputError(f"--set {assignment}: write it as key=value.")
    value: Any = text
    try:
        parsed = _parse(text)
    except (YAMLError, ValueError, RecursionError) as error:
        if text.startswith(("[", "{")):
            raise InputError(f"--set {assignment}: check the brackets and quotes.") from error
    else:
        # Bare text is taken whole: in `Wire #3` or `Rod: A`, YAML would see a comment or a mapping.
        if text.startswith(("[", "{", "'", '"')) or parsed == text or text in ("", "null", "~"):
            value = parsed
    for part in reversed(key.split(".")):
        value = {part: value}
    return value


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in over if isinstance(base.get(key), dict) and isinstance(over[key], dict)]
    return base | over | {key: _merged(base[key], over[key]) for key in both}


def _choices(annotation: Any) -> list[Any]:
    """The plain types that an annotation allows."""
    if get_origin(annotation) is Annotated:
        return _choices(get_args(annotation)[0])
    if get_origin(annotation) in (Union, types.UnionType):
        return [choice for member in get_args(annotation) for choice in _choices(member)]
    return [annotation]


def _as_typed(value: Any, annotation: Any) -> Any:
    """`value` with each scalar as the text or the number that its annotation asks for."""
    choices = _choices(annotation)
    if isinstance(value, Mapping):
        for choice in choices:
            if isinstance(choice, type) and issubclass(choice, BaseModel):
                return _fields_as_typed(value, choice)
        inner = next((get_args(c)[1] for c in choices if get_origin(c) in (dict, Mapping)), Any)
        return {_as_typed(key, str): _as_typed(item, inner) for key, item in value.items()}
    lists = [c for c in choices if get_origin(c) in (list, tuple, set, frozenset, Sequence)]
    if isinstance(value, list):
        return [_as_typed(item, get_args(lists[0])[0] if lists else Any) for item in value]
    if not isinstance(value, str):
        return value

    text = str(value)
    for word in (word for c in choices if get_origin(c) is Literal for word in get_args(c)):
        if name_key(word) == name_key(text):
            return word
    # A count has no leading zero, so where a list of names would also do, `01` is a name.
    is_name = bool(lists or str in choices) and text.isdigit() and text != str(int(text))
    if not is_name:
        for number in (int, float, bool):
            if number in choices:
                try:
                    return TypeAdapter(number).validate_python(text)
                except ValidationError:
                    continue
    if lists and str not in choices:
        items = [item.strip() for item in text.split(",") if item.strip()]
        return _as_typed(items, lists[0])
    return value.value if Any in choices and isinstance(value, _Scalar) else text


def _fields_as_typed(values: Mapping[Any, Any], model_class: type[BaseModel]) -> dict[str, Any]:
    fields = model_class.model_fields
    names = {name_key(name): name for name in fields}
    typed: dict[str, Any] = {}
    for key, value in values.items():
        name = names.get(name_key(key), str(key))
        if name in typed:
            raise InputError(f"The setting '{name}' is given twice, once as '{key}'. Keep one.")
        typed[name] = _as_typed(value, fields[name].annotation if name in fields else Any)
    return typed

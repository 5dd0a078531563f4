from typing import Literal

import pytest
from pydantic import Field

from reactorml.errors import InputError
from reactorml.files.settings import load_settings, read_yaml
from reactorml.settings import Settings


class Example(Settings):
    method: Literal["default", "paper"] = "default"
    test: int | list[str] = 3
    rate: float = Field(0.1, gt=0)
    clusters: Literal["auto"] | int = "auto"
    refit: bool = True
    name: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)


def test_later_sources_win(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text("a:\n  b:\n    rate: 1\n    test: [01, 1.10]\n    columns: {z: H, counts: C}\n")
    loaded = load_settings(
        Example, f"{path}:a.b", ["rate=2", "columns.z=2024", "name=x"], name="y", rate=None
    )
    assert loaded == Example(
        rate=2, test=["01", "1.10"], columns={"z": "2024", "counts": "C"}, name="y"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("test=01,02", ["01", "02"]),
        ("test=01", ["01"]),
        ("test=1.10", ["1.10"]),
        ("test=[7]", ["7"]),
        ("test=0", 0),
        ("test=C1-M09", ["C1-M09"]),
        ("rate=1e-3", 0.001),
        ("clusters=2", 2),
        ("refit=no", False),
        ("method=Paper", "paper"),
        ("name=Wire #3: a,b", "Wire #3: a,b"),
        ("name=007", "007"),
        ("name=null", None),
    ],
)
def test_assignments_mean_what_was_typed(text, expected):
    assert getattr(load_settings(Example, None, [text]), text.split("=")[0]) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("methd=paper", "no setting 'methd'. Did you mean 'method'"),
        ("rate=-1", "--set rate=-1: 'rate' cannot be -1.0. .* greater than 0"),
        ("rate=0,5", "cannot be '0,5'"),
        ("rate", "key=value"),
        ("test=[1", "brackets"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(InputError, match=message):
        load_settings(Example, None, [text])


def test_yaml_files(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text("safari: {x: 1e-3, y: [true, no]}\n")
    assert read_yaml(path) == {"safari": {"x": 0.001, "y": [True, "no"]}}
    with pytest.raises(InputError, match="Did you mean 'safari'"):
        load_settings(Example, f"{path}:safary", [])
    path.write_text("rate: 1\nrate: 2\n")
    with pytest.raises(InputError, match="line 2"):
        read_yaml(path)


def test_no_break_spaces_indent_and_separate(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text("a:\n  b: [1, 2]\n  c:\n  - 0.5\n".replace(" ", "\u00a0"), encoding="utf-8")
    assert read_yaml(path) == {"a": {"b": [1, 2], "c": [0.5]}}

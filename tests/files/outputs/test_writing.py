import hashlib
import json

import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.files.outputs.writing import (
    RECORD,
    output_file,
    output_folder,
    refuse_overwriting,
    write_json,
)
from reactorml.files.tables.io import write_table
from reactorml.hashing import file_hash


def write(out, files, command="train"):
    with output_folder(out, command) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(out).as_posix(): path.read_text() for path in files}


def test_only_the_commands_own_stale_files_go(tmp_path):
    write(tmp_path, dict.fromkeys(["a", "stale", "edited", "model/x", "model/stale", "p/q"], "1"))
    write(tmp_path, {"other": "1"}, command="check")
    for name in ("mine", "model/mine", "edited"):
        (tmp_path / name).write_text("user")
    write(tmp_path, {"a": "2", "model/x": "2"})
    users = dict.fromkeys(["mine", "model/mine", "edited"], "user")
    assert contents(tmp_path) == {"a": "2", "model/x": "2", "other": "1", **users}
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["model"]


def test_failure_leaves_everything_as_it_was(tmp_path):
    write(tmp_path, {"a": "1", "model/x": "1"})
    for out in (tmp_path, tmp_path / "new" / "deep"):
        with pytest.raises(KeyboardInterrupt), output_folder(out) as staging:
            (staging / "a").write_text("2")
            raise KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt), output_file(tmp_path / "a") as temporary:
        temporary.write_text("2")
        raise KeyboardInterrupt
    with pytest.raises(InputError, match="in the way"):
        write(tmp_path, {"a": "2", "model": "2"})
    assert contents(tmp_path) == {"a": "1", "model/x": "1"}
    assert not (tmp_path / "new").exists()


def test_json_is_strict_and_ordered(tmp_path):
    path = tmp_path / "m.json"
    write_json({"b": np.array([1.0, np.nan]), "a": np.int64(2)}, path)
    assert list(json.loads(path.read_text()).items()) == [("a", 2), ("b", [1.0, None])]
    assert file_hash(path) == hashlib.sha256(path.read_bytes()).hexdigest()


def test_inputs_cannot_be_replaced(tmp_path):
    write(tmp_path, {"points.csv": "1", "model/x": "1"})
    data, model = tmp_path / "points.csv", tmp_path / "model"
    (tmp_path / "link.csv").symlink_to(data)
    refuse_overwriting([data, model, None, "models:/a@champion"], tmp_path / "results")
    for out in (data, tmp_path / "link.csv", model / "x", tmp_path):
        with pytest.raises(InputError, match="input"):
            refuse_overwriting([data, model], out)


def test_files_that_a_command_did_not_write_are_kept(tmp_path, caplog):
    write(tmp_path, {"edited": "1", "own": "1"})
    write(tmp_path, {"model/x": "other", "model/same": "2"}, command="check")
    for name in ("edited", "mine"):
        (tmp_path / name).write_text("user")
    new = dict.fromkeys(["edited", "own", "mine", "model/x", "model/same"], "2")
    kept = {"edited": "user", "mine": "user", "model/x": "other", "model/same": "2"}
    for _ in range(2):
        write(tmp_path, new)
        assert contents(tmp_path) == new | {f"kept-1/{name}": text for name, text in kept.items()}
    assert caplog.text.count("edited, mine, model/x. They are kept in") == 1


def test_a_single_file_replaces_only_its_own_kind(tmp_path, caplog):
    path = tmp_path / "p.csv"
    path.write_text("user")
    for column, value in (("a", 1), ("a", 2), ("b", 3)):
        write_table(pd.DataFrame({column: [value]}), path)
    assert contents(tmp_path) == {
        "p.kept-1.csv": "user",
        "p.kept-2.csv": "a\n2\n",
        "p.csv": "b\n3\n",
    }
    assert "kept as p.kept-1.csv" in caplog.text

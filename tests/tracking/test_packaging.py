import ast
import importlib

from reactorml.tracking.packaging import PACKAGE, copy_package


def test_two_versions_of_the_code_load_side_by_side(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "copies")
    names = []
    for answer in (1, 2):
        source = tmp_path / str(answer)
        source.mkdir()
        (source / "__init__.py").touch()
        (source / "inner.py").write_text(f"ANSWER = {answer}\n")
        (source / "outer.py").write_text(
            "def ask():\n    from reactorml.inner import ANSWER\n    return ANSWER\n"
        )
        names.append(copy_package(source, tmp_path / "copies").name)
    assert [importlib.import_module(f"{name}.outer").ask() for name in names] == [1, 2]


def test_the_copy_never_imports_the_installed_package(tmp_path):
    imported = set()
    for path in copy_package(PACKAGE, tmp_path).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    assert "numpy" in imported
    assert "reactorml" not in imported

from pathlib import Path

from reactorml.runner.modules import used_by


def test_each_package_is_listed_once_however_often_it_is_imported(monkeypatch):
    Path("code").mkdir()
    for number in range(30):
        Path(f"code/m{number}.py").write_text("import sys\nfrom code import m0\nSEPARATOR = '/'\n")
    Path("sim.py").write_text("import code\n")
    listed, rglob = [], Path.rglob
    monkeypatch.setattr(Path, "rglob", lambda path, what: listed.append(path) or rglob(path, what))

    assert set(used_by(Path("sim.py"))) == set(Path.cwd().glob("code/*.py"))
    assert len(listed) == len(set(listed))
    assert all(path.is_relative_to(Path.cwd()) for path in listed)

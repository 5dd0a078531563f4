import io
import logging
import socket
import subprocess
import sys
import time
import urllib.request

import pytest

from reactorml.cli.display import Display
from reactorml.progress import track
from reactorml.tracking.store.opening import open_store


def test_help_imports_nothing_heavy(reactorml):
    result = reactorml("flux", "train", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "--test" in result.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "mlflow", "rich"}


def test_a_mistake_gets_one_message(reactorml):
    result = reactorml("models", "list", status=2)
    assert result.stderr.startswith("Error: There is no registry")
    assert result.stderr.count("\n") == 1


def test_bars_and_messages_keep_text_as_it_is(monkeypatch, caplog):
    screen = io.StringIO()
    monkeypatch.setattr(sys, "stderr", screen)
    for name, value in (("TTY_COMPATIBLE", "1"), ("TERM", "xterm"), ("COLUMNS", "100")):
        monkeypatch.setenv(name, value)
    caplog.set_level("DEBUG", "reactorml")
    logger = logging.getLogger("reactorml")
    monkeypatch.setattr(logger, "handlers", [Display()])
    for _ in track(range(2), "Fitting [/B3]", total=2):
        logger.warning("[red]C5 :smile:")
    assert "Fitting [/B3]" in screen.getvalue()
    assert "0/2" in screen.getvalue()
    assert screen.getvalue().count("Warning: [red]C5 :smile:") == 2


def test_ui_serves_the_workspace(reactorml):
    open_store().experiment_id("core")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "--port" in reactorml("ui", "--port", port, status=2).stderr
    address = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get-by-name?experiment_name=core"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([sys.executable, "-m", "reactorml", "ui", "--port", str(port)]) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                try:
                    with direct.open(address) as response:
                        assert b"mlruns/core" in response.read()
                    return
                except OSError:
                    time.sleep(0.2)
            pytest.fail("the server never answered")
        finally:
            server.terminate()


def test_a_repeated_column_option_adds_to_the_list(reactorml, tmp_path):
    (tmp_path / "runs.csv").write_text("x,y\n" + "".join(f"{n / 3},{n * n}\n" for n in range(20)))
    options = "--outputs", "nowhere", "--outputs", "y", "--out", "trained"
    assert "nowhere" in reactorml("surrogate", "train", "runs.csv", *options, status=2).stderr

"""MLflow's own server as people meet it: behind its login, and in a browser."""

import secrets
from pathlib import Path

import mlflow.server.auth
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.server.auth.client import AuthServiceClient

from reactorml.tracking.registry.entry import RegistryEntry
from reactorml.tracking.store.opening import open_store
from tests.reports.conftest import browser  # noqa: F401

TRAIN = "surrogate", "train", "--outputs=T", "--set=candidates=linear", "--name=rod", "--jobs=1"


@pytest.fixture(autouse=True)
def tables(workspace):
    random = np.random.default_rng(0)
    runs = pd.DataFrame(random.uniform(size=(150, 2)), columns=["power", "gap"])
    runs["T"] = 600 + 500 * runs["power"] + 90 * runs["gap"] + random.normal(0, 2, 150)
    runs[:100].to_csv("first.csv", index=False)
    runs.to_csv("more.csv", index=False)


def test_a_user_who_may_only_edit_can_change_the_champion(
    own_mlflow_server, reactorml, monkeypatch
):
    password = secrets.token_hex(12)
    login = {"MLFLOW_AUTH_ADMIN_PASSWORD": password, "MLFLOW_FLASK_SERVER_SECRET_KEY": password}
    # Without a cache the server hashes the password at each request, which takes most of a second.
    config = Path(mlflow.server.auth.__file__).with_name("basic_auth.ini").read_text()
    Path("auth.ini").write_text(f"{config}\nauth_cache_ttl_seconds = 600\n")
    login["MLFLOW_AUTH_CONFIG_PATH"] = str(Path("auth.ini").resolve())
    with own_mlflow_server("--app-name", "basic-auth", **login) as (url, _):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", password)
        reactorml(*TRAIN, "first.csv", "--out=first")
        store, users = open_store(), AuthServiceClient(url)
        users.create_user("editor", password)
        users.grant_user_permission("editor", "registered_model", "rod", "EDIT")
        users.grant_user_permission("editor", "experiment", store.experiment_id("rod"), "EDIT")

        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "editor")
        with pytest.raises((MlflowException, OSError), match=r"Permission denied|403"):
            store.client.delete_model_version_tag("rod", "1", "kind")
        assert "version 2 is the champion" in reactorml(*TRAIN, "more.csv", "--out=more").stderr
        reactorml("models", "promote", "rod", "1", "--reason=Rolled back")
        entry = RegistryEntry(store, "rod")
        assert (entry.aliases()["champion"], entry.is_pinned()) == (1, True)
        reactorml("models", "unpin", "rod")
        assert not entry.is_pinned()
        assert "50 new cases" in reactorml("models", "list").stdout


def test_a_newcomer_finds_the_champion_and_reads_its_report(reactorml, mlflow_page, browser):  # noqa: F811
    for table in ("first", "more"):
        reactorml(*TRAIN, f"{table}.csv", f"--out={table}")
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.set_default_timeout(90_000)
    close = page.get_by_role("dialog").get_by_role("button", name="Close")
    page.add_locator_handler(close, lambda button: button.click())  # MLflow announces its news
    with mlflow_page() as url:
        page.goto(url)
        page.get_by_text("v2 default: surrogate train of rod on more.csv").first.wait_for()

        page.get_by_role("link", name="Model registry").click()
        page.get_by_role("row").get_by_role("link", name="rod", exact=True).click()
        page.get_by_text("The champion is version 2").wait_for()
        page.get_by_role("link", name="Version 2").click()
        page.get_by_text("The champion: it has learnt from more data").wait_for()
        page.get_by_role("link", name="v2 default: surrogate train of rod on more.csv").click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("report.html").click()
        report = page.frame_locator("iframe.mlflow-html-iframe")
        report.locator("nav a").last.click()
        section = report.locator("section").last
        assert section.evaluate("section => section.getBoundingClientRect().top < innerHeight")
        assert report.locator("#findings").evaluate(
            "part => part.getBoundingClientRect().bottom < 0"
        )

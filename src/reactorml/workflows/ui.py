"""`reactorml ui`: MLflow's web page on the workspace's store, for this machine only."""

import logging
import os
import socket
import sys

from reactorml.errors import InputError
from reactorml.tracking.store.internals import DEFAULT_EXPERIMENT, RUNS_PAGE
from reactorml.tracking.store.opening import SERVER_SCHEMES, Store, open_store

HOST = "127.0.0.1"

logger = logging.getLogger(__name__)


def serve_ui(port: int) -> None:
    """Become MLflow's server, which then runs until it is interrupted."""
    store = open_store(create=False)
    if store.uri.startswith(SERVER_SCHEMES):
        logger.info("MLFLOW_TRACKING_URI names a server, which has its own page: open it there.")
        return
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {error.strerror}. Choose another with --port."
        ) from error
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--no-serve-artifacts"]
    if store.artifacts:
        command += ["--default-artifact-root", store.artifacts]
    environment = os.environ | {
        # Not an argument, which other users could read with its password.
        "MLFLOW_BACKEND_STORE_URI": store.uri,
        # Background jobs serve language-model features, at the cost of several processes.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    logger.info(
        "Starting MLflow at http://%s:%d/%s\nStop it with Ctrl+C.", HOST, port, _runs_page(store)
    )
    os.execve(sys.executable, command, environment)


def _runs_page(store: Store) -> str:
    """The address of the runs of the latest registered model, or else of the latest experiment."""
    client = store.client
    models = client.search_registered_models(
        max_results=1, order_by=["last_updated_timestamp DESC"]
    )
    named = (client.get_experiment_by_name(model.name) for model in models)
    latest = client.search_experiments(max_results=1, order_by=["creation_time DESC"])
    experiment = next(filter(None, [*named, *latest]), None)
    return RUNS_PAGE.format(experiment.experiment_id if experiment else DEFAULT_EXPERIMENT)

"""`surrogate evaluate` on a design of one column, with real subprocesses."""

from pathlib import Path

import pandas as pd

from reactorml.runner.settings import EvaluateSettings
from reactorml.workflows.surrogate.evaluate import evaluate

SIM = "sh sim.sh {x}"


def design(*values):
    Path("design.csv").write_text("x\n" + "".join(f"{value}\n" for value in values))


def run(command=SIM, prepare=False, collect=False, **options):
    settings = EvaluateSettings(command=command, **options)
    evaluate(Path("design.csv"), Path("o.csv"), settings, prepare, collect)
    return None if prepare else pd.read_csv("o.csv")


def failures():
    return pd.read_csv("o.failures.csv").reason.tolist()


def calls():
    return sorted(map(int, Path("calls").read_text().split()))

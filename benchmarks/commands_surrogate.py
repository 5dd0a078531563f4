"""Each surrogate and registry command through every way in."""

import shutil
from pathlib import Path

import pandas as pd

from benchmarks.harness import ROOT
from benchmarks.interfaces.job import SEED, Job, size_of
from benchmarks.interfaces.section import measure_study
from reactorml.api.models import load_model
from reactorml.files.priors import read_priors
from reactorml.simulators.fuel_rod import OUTPUT, FuelRod
from reactorml.surrogate.estimator import SurrogateRegressor
from reactorml.uq.assimilation import calibration as assimilation
from reactorml.uq.assimilation.experiments import read_experiments
from reactorml.uq.propagation import monte_carlo as propagation
from reactorml.uq.propagation.sources import InputSources

PROJECT = ROOT / "projects" / "ifa432"
TRAINING, MEASUREMENTS = "training-priors.yaml", "measurements-exact-power.csv"
SIZES = [
    {"runs": 100, "rows": 1, "cases": 10, "samples": 1000, "budget": 12},
    {"runs": 10_000, "rows": 10_000, "cases": 1000, "samples": 10_000, "budget": 30},
    {"runs": 100_000, "rows": 100_000, "cases": 10_000, "samples": 100_000, "budget": 300},
]


def run(folder: Path) -> str:
    return measure_study("Surrogate and registry commands", JOBS, SIZES, folder)


def _copy_priors(folder, size):
    for path in (*PROJECT.glob("*.yaml"), PROJECT / MEASUREMENTS):
        shutil.copy(path, folder)


def _write_design(folder, size):
    pd.DataFrame({"x": range(size["cases"])}).to_csv(folder / "design.csv", index=False)


def _write_code(folder, size):
    normal = "{distribution: normal, mean: 0, std: 1}"
    (folder / "inputs.yaml").write_text(f"a: {normal}\nb: {normal}\n")
    (folder / "code.sh").write_text("""awk "BEGIN {print \\"y =\\", sin(3 * $1) * $2}"\n""")


def simulate(folder):
    priors, runs, rod = read_priors(folder / TRAINING), size_of(folder)["runs"], FuelRod()
    return lambda: len(rod.predict(priors.sample(runs, "random", SEED)))


def sample(folder):
    priors, rows = read_priors(folder / TRAINING), size_of(folder)["rows"]
    return lambda: len(priors.sample(rows, "lhs", SEED))


def fit(folder):
    runs = pd.read_csv(folder / "runs.csv")
    inputs = runs.drop(columns=[OUTPUT, "origin"])
    return lambda: SurrogateRegressor(n_jobs=-1).fit(inputs, runs[OUTPUT]).n_features_in_


def predict(folder):
    model, cases = load_model(folder / "trained/model"), pd.read_csv(folder / "cases.csv")
    return lambda: len(model.predict(cases))


def propagate(folder):
    priors = read_priors(folder / "propagation-priors.yaml")
    sources = InputSources(load_model(folder / "trained/model"), priors)
    settings = propagation.PropagationSettings(samples=size_of(folder)["samples"])
    return lambda: propagation.propagate(sources, settings, 0).samples


def assimilate(folder):
    model = load_model(folder / "trained/model")
    priors = read_priors(folder / "assimilation-priors.yaml")
    experiments = read_experiments(pd.read_csv(folder / MEASUREMENTS), model)
    settings = assimilation.AssimilationSettings(method="bmc", samples=size_of(folder)["samples"])
    return lambda: assimilation.assimilate(model, priors, experiments, settings).method


RUNS, ROWS, SAMPLES = "{runs:,} runs", "{rows:,} rows", "{samples:,} samples"
JOBS = [
    Job(
        "`simulate fuel`",
        RUNS,
        "simulate fuel --set size={runs} --seed {seed} --out runs.csv",
        simulate,
        _copy_priors,
    ),
    Job("`init surrogate`", RUNS, f"init surrogate workspace --data runs.csv --outputs {OUTPUT}"),
    Job(
        "`sample`",
        ROWS,
        f"surrogate sample {TRAINING} --size {{rows}} --method lhs --seed {{seed}} --out cases.csv",
        sample,
    ),
    Job(
        "`evaluate`",
        "{cases:,} runs of `echo`",
        "surrogate evaluate design.csv --command 'echo y = {{x}}.5' --out evaluated.csv",
        prepare=_write_design,
    ),
    Job(
        "`train`",
        RUNS,
        f"surrogate train runs.csv --outputs {OUTPUT} --name bench --out trained",
        fit,
        trains=True,
    ),
    Job(
        "`predict`",
        ROWS,
        "surrogate predict trained/model cases.csv --out predicted.csv",
        predict,
        posted="cases.csv",
    ),
    Job(
        "`propagate`",
        SAMPLES,
        "surrogate propagate trained/model --priors propagation-priors.yaml "
        "--set samples={samples} --out propagated",
        propagate,
    ),
    Job(
        "`assimilate`",
        SAMPLES,
        "surrogate assimilate trained/model --priors assimilation-priors.yaml "
        f"--measurements {MEASUREMENTS} --method bmc --set samples={{samples}} --out assimilated",
        assimilate,
    ),
    Job(
        "`campaign`",
        "{budget} quick runs",
        "surrogate campaign inputs.yaml --command 'sh code.sh {{a}} {{b}}' "
        "--outputs y --runs {budget} --set tolerance=0 --out chosen",
        prepare=_write_code,
    ),
    Job(
        "`suggest`",
        "{budget} runs",
        "surrogate suggest chosen/model --priors inputs.yaml --size 10 --out next.csv",
    ),
    Job("`models list`", RUNS, "models list"),
    Job("`models show`", RUNS, "models show bench"),
    Job("`models promote`", RUNS, "models promote bench 1 --reason timing"),
]

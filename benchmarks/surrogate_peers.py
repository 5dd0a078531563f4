"""The default surrogate against a tuned Keras network and SMT's Kriging, in equal time."""

import sys
import time
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import PEER_PYTHON, table
from benchmarks.surrogate_tables import DATASETS, load, mean_r2, score_default, write_split

BATCH_SIZE, VALIDATION_SHARE = 64, 0.15
TRIAL_SHARE, SEARCH_SHARE = 0.1, 0.6
"""Shares of the time for a trial and for the search. The winner trains for the rest."""
MAX_KRIGING_STARTS = 10  # SMT's default


def keras_optuna(x: np.ndarray, y: np.ndarray, new: np.ndarray, seconds: float) -> np.ndarray:
    import keras
    import optuna

    deadline = time.monotonic() + seconds
    logged = y.min(axis=0) > 0
    x, new = _z_scores(x, new)
    order = np.random.default_rng(0).permutation(len(x))
    validation, training = np.split(order, [round(VALIDATION_SHARE * len(x))])

    def fit(design: dict, rows: np.ndarray, budget: float, at: np.ndarray) -> np.ndarray:
        keras.utils.set_random_seed(0)
        log = logged & design["log"]
        target = np.where(log, np.log(np.where(log, y, 1)), y)
        centre, spread = target[rows].mean(axis=0), target[rows].std(axis=0)
        width, activation = design["width"], design["activation"]
        hidden = [keras.layers.Dense(width, activation) for _ in range(design["depth"])]
        model = keras.Sequential([*hidden, keras.layers.Dense(y.shape[1])])
        optimizer = keras.optimizers.Adam(design["rate"])
        # Keras spends most of a short epoch on overheads, so many passes go into each call.
        steps = 200
        model.compile(optimizer, "mse", jit_compile=True, steps_per_execution=steps)
        generator, start, done = np.random.default_rng(0), None, 0.0
        while done < 1:
            optimizer.learning_rate = design["rate"] * (1 + np.cos(np.pi * done)) / 2
            batch = generator.choice(rows, 5 * steps * BATCH_SIZE)
            scaled = ((target[batch] - centre) / spread).astype("float32")
            model.fit(x[batch].astype("float32"), scaled, BATCH_SIZE, shuffle=False, verbose=0)
            start = start or time.monotonic()  # compiling is not counted in the schedule
            done = (time.monotonic() - start) / budget
        predicted = np.asarray(model(at), dtype=float) * spread + centre
        return np.where(log, np.exp(np.where(log, predicted, 0)), predicted)

    def objective(trial: optuna.Trial) -> float:
        trial.suggest_int("depth", 1, 3)
        trial.suggest_int("width", 16, 128, log=True)
        trial.suggest_categorical("activation", ["swish", "tanh", "relu"])
        trial.suggest_float("rate", 1e-3, 2e-2, log=True)
        trial.suggest_categorical("log", [False, True])
        predicted = fit(trial.params, training, TRIAL_SHARE * seconds, x[validation])
        return mean_r2(y[validation], predicted)

    sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=3)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for log in (False, True):
        study.enqueue_trial(
            {"depth": 2, "width": 64, "activation": "swish", "rate": 5e-3, "log": log}
        )
    study.optimize(objective, timeout=SEARCH_SHARE * seconds)
    remaining = max(deadline - time.monotonic(), TRIAL_SHARE * seconds)
    return fit(study.best_params, order, remaining, new)


def kriging(x: np.ndarray, y: np.ndarray, new: np.ndarray, seconds: float) -> np.ndarray:
    """SMT cannot be stopped on time, so each output doubles its rows while its share allows."""
    from smt.surrogate_models import KRG

    deadline, columns = time.monotonic() + seconds, []
    x, first = np.unique(x, axis=0, return_index=True)  # SMT refuses repeated inputs
    order = np.random.default_rng(0).permutation(len(x))
    x, y = x[order], y[first][order]

    def fit(values: np.ndarray, rows: int, starts: int, **start: list[float]) -> tuple[KRG, float]:
        began = time.monotonic()
        model = KRG(corr="matern52", eval_noise=True, n_start=starts, print_global=False, **start)
        model.set_training_values(x[:rows], values[:rows])
        model.train()
        return model, time.monotonic() - began

    for number, values in enumerate(y.T):
        end = time.monotonic() + (deadline - time.monotonic()) / (y.shape[1] - number)
        rows = min(len(x), 100)
        model, took = fit(values, rows, 1)
        while rows < len(x) and time.monotonic() + 3 * took < end:
            rows = min(len(x), 2 * rows)
            model, took = fit(values, rows, 1, theta0=list(model.optimal_theta))
        if (starts := min(int((end - time.monotonic()) / took), MAX_KRIGING_STARTS)) > 1:
            model, _ = fit(values, rows, starts, theta0=list(model.optimal_theta))
        columns.append(model.predict_values(new)[:, 0])
    return np.column_stack(columns)


PEERS = {"keras_optuna": keras_optuna, "kriging": kriging}


def run(folder: Path) -> str:
    rows = []
    for name, dataset in DATASETS.items():
        split = write_split(dataset, 0, folder)
        r2, _, seconds = score_default(split)
        row = [name, f"{np.sqrt(1 - r2):.3g} ({seconds:.0f} s)"]
        for peer in PEERS:
            command = [PEER_PYTHON, "-m", "benchmarks.surrogate_peers", peer, seconds]
            usage = harness.run_command(command, split)
            error = np.sqrt(1 - mean_r2(load(split, "test")[1], np.load(split / f"{peer}.npy")))
            ratio = np.sqrt(1 - r2) / error
            row += [f"{error:.3g} ({usage.seconds:.0f} s)", f"{ratio:.2f}"]
        rows.append(row)
        print(*row, sep=" | ", file=sys.stderr)
    keras, smt = (harness.release(package, PEER_PYTHON) for package in ("keras", "smt"))
    header = "Table", "reactorml", f"Keras {keras}", "Ours over it", f"SMT {smt}", "Ours over it"
    return f"""## Surrogates against other tools

The error is the square root of 1 - R2, on one split of each published table:

{table(header, rows)}

Each peer may fit for as long as our whole process takes. Optuna picks the Keras network's depth,
width, activation, learning rate and output scale. SMT's Kriging has a Matern 5/2 kernel, and
doubles its rows while time remains, so on the larger tables it does not reach them all.
"""


def _z_scores(x: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre, spread = x.mean(axis=0), x.std(axis=0)
    return (x - centre) / spread, (new - centre) / spread


if __name__ == "__main__":
    chosen, budget, here = sys.argv[1], float(sys.argv[2]), Path()
    np.save(f"{chosen}.npy", PEERS[chosen](*load(here, "train"), load(here, "test")[0], budget))

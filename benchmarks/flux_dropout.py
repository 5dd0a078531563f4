"""Dropout networks against Keras, and `flux train --model dropout` as a whole process."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import harness
from benchmarks.harness import REACTORML, table

CYCLES, NEW_CYCLES, POINTS, POSITION = 76, 10, 180, "D6"
WIDTH, DROPOUT, WEIGHT_DECAY, LEARNING_RATE = 32, 0.05, 1e-5, 0.02
BATCH_SIZE, EPOCHS, NETWORKS = 64, 7, 12
STEPS_PER_EPOCH = CYCLES * POINTS // BATCH_SIZE
PASSES, PASSES_PER_CALL = 20_000, 50


def reactorml_training(folder: Path) -> Callable[[], list[float]]:
    x, y = _load(folder)
    _train(x, y, NETWORKS)
    return lambda: [_rms(network(x) - y) for network in _train(x, y, NETWORKS)]


def keras_training(folder: Path) -> Callable[[], list[float]]:
    import keras
    import tensorflow as tf

    x, y = _load(folder)
    rate = keras.optimizers.schedules.CosineDecay(LEARNING_RATE, EPOCHS * STEPS_PER_EPOCH)
    model = _keras_model(noise_shape=None)
    options = {"jit_compile": True, "steps_per_execution": STEPS_PER_EPOCH}
    model.compile(keras.optimizers.Adam(rate), "mse", **options)
    # Shuffled and cut into batches once, and held in memory: the cheapest feed that it can have.
    order = np.random.default_rng(0).permutation(len(x))
    rows = tf.data.Dataset.from_tensor_slices((x[order], y[order]))
    batches = rows.batch(BATCH_SIZE, drop_remainder=True).cache().repeat()
    start = model.get_weights()

    def fit() -> float:
        model.set_weights(start)
        for variable in model.optimizer.variables:
            variable.assign(tf.zeros_like(variable))
        model.fit(batches, steps_per_epoch=EPOCHS * STEPS_PER_EPOCH, shuffle=False, verbose=0)
        return _rms(np.array(model(x)) - y)

    fit()
    return lambda: [fit() for _ in range(NETWORKS)]


def reactorml_passes(folder: Path) -> Callable[[], list[list[float]]]:
    from reactorml.networks.dropout import mask_draws
    from reactorml.networks.forward import Network

    saved = np.load(folder / "network.npz")
    arrays, x = [saved[f"arr_{index}"] for index in range(6)], saved["x"]
    activations = ["relu", "relu", "linear"]
    network = Network(weights=arrays[::2], biases=arrays[1::2], activations=activations)
    draws = mask_draws(int(saved["passes"]), WIDTH, seed=0)
    return lambda: _moments(network, x, draws).tolist()


def keras_passes(folder: Path) -> Callable[[], list[list[float]]]:
    import tensorflow as tf

    saved = np.load(folder / "network.npz")
    model = _keras_model(noise_shape=(PASSES_PER_CALL, 1, WIDTH))
    model.set_weights([saved[f"arr_{index}"] for index in range(6)])

    @tf.function(jit_compile=True)
    def moments(x: tf.Tensor) -> tf.Tensor:
        centre = model(x[None])[0, :, 0]
        first = second = tf.zeros_like(centre)
        for _ in tf.range(PASSES // PASSES_PER_CALL):
            copies = tf.broadcast_to(x, (PASSES_PER_CALL, *x.shape))
            apart = model(copies, training=True)[..., 0] - centre
            first += tf.reduce_sum(apart, axis=0)
            second += tf.reduce_sum(apart**2, axis=0)
        variance = (second - first**2 / PASSES) / (PASSES - 1)
        return tf.stack([centre + first / PASSES, tf.sqrt(variance)])

    x = tf.constant(saved["x"])
    moments(x)
    return lambda: moments(x).numpy().tolist()


def run(folder: Path) -> str:
    simulate = [REACTORML, "simulate", "wires", "--set", f"cycles={CYCLES + NEW_CYCLES}"]
    simulate += ["--set", f"points={POINTS}"]
    one_position = "--set", f"positions={POSITION}", "--set", "missing=0"
    harness.run_command([*simulate, *one_position, "--out", "position.csv"], folder)
    return f"""## Flux dropout networks

{compare(folder)}

Both libraries train {NETWORKS} networks with two layers of {WIDTH} units on {CYCLES * POINTS:,}
simulated points, for {EPOCHS} epochs of Adam. reactorml trains them as one stack, and Keras one
after another with XLA. Compilation is outside both clocks. The passes predict one profile with the
same weights, and reactorml takes as few as give no more Monte Carlo error than Keras's {PASSES:,}.
"""


def compare(folder: Path) -> str:
    """The table of both contests on position.csv."""
    passes, errors, plain_errors, exact = _match_errors(folder)
    contenders = reactorml_training, keras_training, reactorml_passes, keras_passes
    results = [harness.time_contender(contender, folder) for contender in contenders]
    if (np.sqrt(np.mean((results[3].answer - exact) ** 2, axis=1)) > 5 * plain_errors).any():
        raise SystemExit("Keras and reactorml disagree by more than the Monte Carlo error.")
    keras = f"Keras {harness.release('keras')}"
    jobs = "Training, reactorml", f"Training, {keras}"
    labels = [*jobs, f"{passes:,} passes, reactorml", f"{PASSES:,} passes, {keras}"]
    accuracy = [f"{np.mean(result.answer):.3f}" for result in results[:2]]
    accuracy += [f"mean {mean:.1e}, spread {spread:.1e}" for mean, spread in (errors, plain_errors)]
    rows = [
        (label, f"{result.seconds:.3g}", error)
        for label, result, error in zip(labels, results, accuracy, strict=True)
    ]
    return table(("Job", "Time (s)", "Error"), rows)


def _match_errors(folder: Path) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """Save a trained network and the passes that match plain sampling's Monte Carlo error.

    Returns those passes, their errors, plain sampling's, and the converged mean and spread.
    """
    from reactorml.networks.dropout import mask_draws

    x, y = _load(folder)
    network, x = _train(x, y, 1)[0], x[:POINTS]
    masks = (np.random.default_rng(0).random((2, 4000, 1, WIDTH)) >= DROPOUT) / (1 - DROPOUT)
    outputs = network(x, masks=list(masks))[..., 0]
    squares = (outputs - outputs.mean(axis=0)) ** 2
    variance = squares.mean(axis=0)
    plain = np.sqrt(np.mean([variance, squares.var(axis=0) / (4 * variance)], axis=1) / PASSES)
    exact = _moments(network, x, mask_draws(2**17, WIDTH, seed=100))
    for passes in 2 ** np.arange(6, 16):
        found = np.array([_moments(network, x, mask_draws(passes, WIDTH, s)) for s in range(20)])
        errors = np.sqrt(np.mean((found - exact) ** 2, axis=(0, 2)))
        if (errors <= plain).all():
            break
    arrays = [a for pair in zip(network.weights, network.biases, strict=True) for a in pair]
    np.savez(folder / "network.npz", *arrays, x=x, passes=passes)
    return int(passes), errors, plain, exact


def _moments(network: Any, x: np.ndarray, draws: np.ndarray) -> np.ndarray:
    from reactorml.networks.dropout import dropout_moments

    mean, covariance = dropout_moments(network, DROPOUT, x, draws)
    return np.array([mean[:, 0], np.sqrt(covariance[:, 0, 0])])


def _train(x: np.ndarray, y: np.ndarray, count: int) -> list[Any]:
    from reactorml.flux.dropout.paper_fit import squared_error
    from reactorml.networks.training import initial_network, train_networks

    rng = np.random.default_rng(0)
    layers = [2, WIDTH, WIDTH, 1], ["relu", "relu", "linear"]
    return train_networks(
        [initial_network(*layers, rng) for _ in range(count)],
        x,
        y,
        steps=EPOCHS * STEPS_PER_EPOCH,
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        seed=0,
        loss=squared_error,
        checks=1,
        dropout=DROPOUT,
        weight_decay=WEIGHT_DECAY,
    )


def _keras_model(noise_shape: tuple[int, ...] | None) -> Any:
    import keras

    keras.utils.set_random_seed(0)
    decay = {
        "kernel_regularizer": keras.regularizers.L2(WEIGHT_DECAY * DROPOUT),
        "bias_regularizer": keras.regularizers.L2(WEIGHT_DECAY),
    }
    layers = [keras.Input((None, 2) if noise_shape else (2,))]
    for _ in range(2):
        layers.append(keras.layers.Dense(WIDTH, "relu", **decay))
        layers.append(keras.layers.Dropout(DROPOUT, noise_shape))
    return keras.Sequential([*layers, keras.layers.Dense(1, **decay)])


def _load(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Inputs (n, 2) and counts (n, 1) of the training cycles, as z-scores."""
    with (folder / "position.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["bank_position"], row["z"], row["counts"]) for row in csv.DictReader(file)]
    scans = np.array(rows[: CYCLES * POINTS], dtype=np.float32)
    x, counts = scans[:, :2], scans[:, 2].reshape(CYCLES, POINTS)
    y = (counts - counts.mean(axis=1, keepdims=True)) / counts.std(axis=1, keepdims=True)
    return (x - x.mean(axis=0)) / x.std(axis=0), y.reshape(-1, 1)


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))

"""A whole training as one XLA program. Importing this module imports TensorFlow.

A stack's parameters are one array, shape (n_networks, n_parameters): all weights, then all biases.
Adam is then a single fused operation, where small networks would spend their time on dispatch.
"""

import math
from collections.abc import Callable
from functools import cache

from reactorml.networks.forward import Array, Loss, forward
from reactorml.networks.training_import import import_tensorflow

tf = import_tensorflow()
tnp = tf.experimental.numpy

Shapes = tuple[tuple[int, ...], ...]

# Kingma and Ba (2015), algorithm 1.
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8


def unpack(parameters: Array, shapes: Shapes) -> tuple[list[Array], list[Array]]:
    """Weights and biases for `forward`, given each layer's (n_in, n_out)."""
    wanted = [*shapes, *((1, n_out) for _, n_out in shapes)]
    pieces = tf.split(parameters, [math.prod(shape) for shape in wanted], axis=1)
    arrays = [tf.reshape(piece, (-1, *shape)) for piece, shape in zip(pieces, wanted, strict=True)]
    return arrays[: len(shapes)], arrays[len(shapes) :]


def _adam(state: list[Array], gradient: Array, rate: Array, step: Array) -> list[Array]:
    parameters, mean, square = state
    mean = BETA_1 * mean + (1 - BETA_1) * gradient
    square = BETA_2 * square + (1 - BETA_2) * tf.square(gradient)
    scale = tf.sqrt(square / (1 - BETA_2 ** (step + 1))) + EPSILON
    return [parameters - rate / (1 - BETA_1 ** (step + 1)) * mean / scale, mean, square]


def _repeat(first: Array, count: Array, body: Callable[..., list[Array]], state: list) -> list:
    """`for index in range(first, first + count): state = body(index, state)`, in the graph."""
    return tf.while_loop(
        lambda index, _: index < first + count,
        lambda index, state: (index + 1, body(index, state)),
        (first, state),
    )[1]


@cache
def compiled_loop(
    shapes: Shapes, activations: tuple[str, ...], loss: Loss, batch_size: int
) -> Callable[..., Array]:
    """The program behind `train_networks`. It returns the best parameters.

    Its last two arguments are None, or each hidden unit's probability of staying, shape
    (n_networks, n_units), and each parameter's factor on its square in the loss.
    """
    widths = [n_out for _, n_out in shapes[:-1]]

    def mean_loss(parameters: Array, x: Array, y: Array, factors: Array) -> Array:
        masks = () if factors is None else tf.split(factors, widths, axis=2)
        outputs = forward(*unpack(parameters, shapes), activations, x, tnp, masks)
        return tf.reduce_mean(loss(outputs, y, tnp), axis=(1, 2))

    def train(
        start: Array,
        rates: Array,
        x: Array,
        y: Array,
        x_check: Array,
        y_check: Array,
        checks: Array,
        epochs_per_check: Array,
        seed: Array,
        keep: Array,
        penalty: Array,
    ) -> Array:
        present = None if keep is None else tf.sign(keep)[:, None]
        n_rows = x.shape[-2]
        n_batches = n_rows // batch_size
        n_steps = tf.cast(checks * epochs_per_check * n_batches, tf.float32)

        def run_epoch(epoch: Array, state: list[Array]) -> list[Array]:
            key = tf.stack([seed, tf.cast(epoch, tf.int64)])
            order = tf.argsort(tf.random.stateless_uniform([n_rows], key), stable=True)
            batches = tf.reshape(order[: n_batches * batch_size], (n_batches, batch_size))
            if keep is not None:
                # One set of draws serves the whole stack, and so costs next to nothing.
                size = n_batches, batch_size, sum(widths)
                draws = tf.random.stateless_uniform(size, tf.stack([seed, -1 - key[1]]))
                gain = tf.math.reciprocal_no_nan(keep)[:, None]

            def run_batch(index: Array, state: list[Array]) -> list[Array]:
                rows = tf.gather(batches, index)
                x_batch, y_batch = (tf.gather(a, rows, axis=a.ndim - 2) for a in (x, y))
                factors = None
                if keep is not None:
                    factors = tf.where(tf.gather(draws, index) < keep[:, None], gain, 0.0)
                (gradient,) = tf.gradients(mean_loss(state[0], x_batch, y_batch, factors), state[0])
                if penalty is not None:
                    gradient += 2 * penalty * state[0]
                step = tf.cast(epoch * n_batches + index, tf.float32)
                decay = 0.5 + 0.5 * tf.cos(math.pi * step / n_steps)
                return _adam(state, gradient, rates * decay, step)

            return _repeat(0, n_batches, run_batch, state)

        def run_check(check: Array, carried: list[Array]) -> list[Array]:
            best, lowest, *state = carried
            state = _repeat(check * epochs_per_check, epochs_per_check, run_epoch, state)
            score = mean_loss(state[0], x_check, y_check, present)
            better = score < lowest
            best = tf.where(better[:, None], state[0], best)
            return [best, tf.where(better, score, lowest), *state]

        state = [start, tf.zeros_like(start), tf.zeros_like(start)]
        carried = [start, mean_loss(start, x_check, y_check, present), *state]
        return _repeat(0, checks, run_check, carried)[0]

    return tf.function(train, jit_compile=True, autograph=False)

"""JAX, channels-last, with the whole step jitted and its buffers donated.

In the mode "scanned", one call takes many steps. XLA sizes its pool by the CPU affinity.
"""

from functools import partial
from itertools import islice

import jax
import numpy as np
from contest import Contest, take_turns
from jax import lax
from jax import numpy as jnp

SCANNED_STEPS = 50


def apply(layer, inputs, key, statistics):
    s, (x, *rest) = layer.settings, inputs
    match layer.op:
        case "FullyConnected":
            return x.reshape(len(x), -1) @ rest[0] + rest[1]
        case "Convolution":
            pads, axes = [(pad, pad) for pad in s["pad"]], ("NHWC", "HWIO", "NHWC")
            y = lax.conv_general_dilated(x, rest[0], s["stride"], pads, dimension_numbers=axes)
            return y + rest[1] if rest[1:] else y
        case "Activation":
            return {"relu": jax.nn.relu, "tanh": jnp.tanh}[s["act_type"]](x)
        case "Pooling" if s.get("global_pool"):
            return x.mean((1, 2), keepdims=True)
        case "Pooling":
            window = (1, *s["kernel"], 1), (1, *s["stride"], 1), [(p, p) for p in (0, *s["pad"], 0)]
            if s.get("pool_type") == "avg":
                return lax.reduce_window(x, 0.0, lax.add, *window) / np.prod(s["kernel"])
            return lax.reduce_window(x, -np.inf, lax.max, *window)
        case "BatchNorm":
            mean, variance = x.mean((0, 1, 2)), x.var((0, 1, 2))
            for name, latest in zip(layer.inputs[3:], (mean, variance), strict=True):
                statistics[name] = 0.9 * statistics[name] + 0.1 * latest
            return (x - mean) * (rest[0] * lax.rsqrt(variance + s.get("eps", 1e-3))) + rest[1]
        case "LRN":
            sums = lax.reduce_window(x * x, 0.0, lax.add, (1, 1, 1, s["nsize"]), (1,) * 4, "SAME")
            return x * (s["knorm"] + 1e-4 / s["nsize"] * sums) ** -0.75
        case "Dropout":
            return 2 * x * jax.random.bernoulli(key, shape=x.shape)
        case "Concat":
            return jnp.concatenate(inputs, 3)
        case "Flatten":
            return x.transpose(0, 3, 1, 2).reshape(len(x), -1)
        case "elemwise_add":
            return x + rest[0]
    raise ValueError(f"No translation of {layer.op}")


def forward(weights, statistics, pixels, labels, count):
    values, statistics = weights | statistics | {source: pixels / np.float32(255)}, dict(statistics)
    for number, layer in enumerate(layers):
        key = jax.random.fold_in(jax.random.key(number), count)
        inputs = [values[name] for name in layer.inputs]
        values[layer.name] = scores = apply(layer, inputs, key, statistics)
    loss = -jnp.take_along_axis(jax.nn.log_softmax(scores), labels[:, None], 1).mean()
    return loss, (statistics, (scores.argmax(1) == labels).sum())


def learn(x, y, state, rows):
    weights, velocities, statistics, count, total_loss, total_correct = state
    (loss, (statistics, correct)), gradients = jax.value_and_grad(forward, has_aux=True)(
        weights, statistics, x[rows], y[rows], count
    )
    velocities = jax.tree.map(lambda v, g: momentum * v - lr * g, velocities, gradients)
    weights = jax.tree.map(jnp.add, weights, velocities)
    totals = total_loss + loss, total_correct + correct
    return (weights, velocities, statistics, count + 1, *totals), loss


@partial(jax.jit, donate_argnums=2)
def learn_from(x, y, state, rows):
    if len(rows) > 1:
        return lax.scan(partial(learn, x, y), state, rows)
    return learn(x, y, state, rows[0])


def step():
    global state, pending
    rows = np.stack(list(islice(batches, steps_at_once))).astype(np.int32)
    before, (state, pending) = pending, learn_from(x, y, state, rows)
    before.block_until_ready()  # one call may wait in line, but no more, or a turn would overrun
    return rows.size


contest = Contest()
lr, momentum = contest.training["lr"], contest.training["momentum"]
source, layers = contest.layers()
steps_at_once = SCANNED_STEPS if "scanned" in contest.modes else 1
weights = {
    name: jnp.array(array.transpose(2, 3, 1, 0) if array.ndim == 4 else array.T)
    for name, array in contest.weights()
}
statistics = {
    name: weights.pop(name)
    for layer in layers
    if layer.op == "BatchNorm"
    for name in layer.inputs[3:]
}
velocities, pending = jax.tree.map(jnp.zeros_like, weights), jnp.zeros(())
state = weights, velocities, statistics, jnp.int32(0), jnp.float32(0), jnp.int32(0)
x, y = jnp.array(contest.x.transpose(0, 2, 3, 1)), jnp.array(contest.y)
contest.x, batches = None, contest.batches()
take_turns(step, lambda: float(state[4]) * contest.batch_size)

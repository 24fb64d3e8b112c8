"""What the networks for sequences share."""

from workbench.graph.symbol import Symbol, compose
from workbench.zoo.registries import Sample


def is_language(sample: Sample) -> bool:
    """Whether each token has a target of its own, rather than the whole text."""
    return sample.tokens is not None and sample.target_shape == sample.shape


def is_token(ids: Symbol) -> Symbol:
    """1 for each token, and 0 for the padding after them."""
    numbers = compose("Cast", ids, dtype="float32", name="ids")
    return compose("_not_equal_scalar", numbers, scalar=0, name="is_token")


def mean_over_tokens(net: Symbol, is_token: Symbol, name: str = "mean") -> Symbol:
    """From (batch, steps, width) to (batch, width), without the padding."""
    weights = compose("expand_dims", is_token, axis=1, name=f"{name}.weights")
    count = compose("sum", weights, axis=2, keepdims=True, name=f"{name}.count")
    count = compose("_maximum_scalar", count, scalar=1, name=f"{name}.divisor")
    shares = compose("broadcast_div", weights, count, name=f"{name}.shares")
    return compose("Flatten", compose("batch_dot", shares, net, name=f"{name}.sum"), name=name)


def as_steps(net: Symbol, shape: tuple[int, ...], name: str = "steps") -> Symbol:
    """Samples of numbers as (batch, steps, features). An image is read row by row."""
    if len(shape) == 3:
        net = compose("transpose", net, axes=(0, 2, 1, 3), name=f"{name}.rows")
    return net if len(shape) == 2 else compose("Reshape", net, shape=(0, 0, -1), name=name)


def last_step(net: Symbol, name: str = "last") -> Symbol:
    step = compose("slice_axis", net, axis=1, begin=-1, name=f"{name}.step")
    return compose("Flatten", step, name=name)

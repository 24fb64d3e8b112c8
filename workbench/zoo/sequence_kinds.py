"""The layers that the network "custom" offers for texts and series."""

from dataclasses import replace
from typing import Any

from workbench.base.settings import check_range
from workbench.graph.compose import Variable
from workbench.graph.symbol import compose
from workbench.optim.initializers import Normal
from workbench.zoo.layer_kinds import LAYERS, Flow, dense
from workbench.zoo.sequences import as_steps, is_token


@LAYERS.register
def embedding(x: Flow, name: str, /, width: int = 32) -> Flow:
    """Turns each character or word of a text into a learned vector."""
    if x.tokens is None:
        raise ValueError("it must be the first layer, and the data must be texts")
    table = Variable(f"{name}_weight", init=Normal(0.1))
    vectors = x.then("Embedding", name, table, input_dim=x.tokens, output_dim=width)
    return replace(vectors, tokens=None, is_sequence=True, mask=None if x.each else is_token(x.net))


@LAYERS.register
def positions(x: Flow, name: str, /) -> Flow:
    """Adds a learned vector to each step, without which attention knows nothing of their order."""
    x = _steps(x, name)
    table = Variable(f"{name}_weight", shape=(1, *x.shape), init=Normal(0.1))
    return x.then("broadcast_add", name, table)


@LAYERS.register
def attention(x: Flow, name: str, /, heads: int = 4) -> Flow:
    """Adds to each step what it gathers from the others, or in language from the earlier ones."""
    x = _steps(x, name)
    width, sight = x.shape[1], {} if x.mask is None else {"use_mask": True, "mask": x.mask}
    query, key, value = (dense(x, f"{name}.{part}", width) for part in ("query", "key", "value"))
    how = {"num_heads": heads, "causal": x.each == "step", **sight}
    gathered = query.then("Attention", f"{name}.heads", key.net, value.net, **how)
    return x.then("elemwise_add", name, dense(gathered, f"{name}.merge", width).net)


def _recurrent(kind: str, mode: str, summary: str) -> None:
    def layer(x: Flow, name: str, /, units: int = 64) -> Flow:
        stack = {"mode": mode, "state_size": units, "num_layers": 1, "layout": "NTC"}
        return replace(_steps(x, name).then("Recurrent", name, **stack), has_memory=True)

    layer.__doc__ = summary
    LAYERS.named(kind)(layer)


_recurrent("lstm", "lstm", "Reads step by step, with gates that keep and forget what it has read.")
_recurrent("gru", "gru", "Like lstm, with fewer gates.")
_recurrent("rnn", "rnn_tanh", "Reads step by step, without gates, and so soon forgets.")


@LAYERS.register
def conv1d(x: Flow, name: str, /, filters: int = 16, kernel: int = 3) -> Flow:
    """Slides filters along a sequence. An output comes from its own step and those before."""
    check_range("kernel", kernel, at_least=1)

    def layer(x: Flow, last: str) -> Flow:
        window = {"kernel": (kernel,), "pad": (kernel - 1,)}
        longer = x.then("Convolution", f"{name}.filters", num_filter=filters, **window)
        return longer.then("slice_axis", last, axis=2, begin=0, end=1 - kernel or None)

    return _steps(x, name).by_channel(name, layer)


def _pooling(kind: str, summary: str) -> None:
    def layer(x: Flow, name: str, /, size: int = 2) -> Flow:
        window: dict[str, Any] = {
            "kernel": (size,),
            "stride": (size,),
            "pooling_convention": "full",
        }
        x = _steps(x, name).mixing_steps()
        x = x.by_channel(name, lambda x, n: x.then("Pooling", n, pool_type=kind, **window))
        if x.mask is None:
            return x
        channel = compose("expand_dims", x.mask, axis=1, name=f"{name}.mask")
        any_token = compose("Pooling", channel, name=f"{name}.any_token", **window)
        return replace(x, mask=compose("Flatten", any_token, name=f"{name}.is_token"))

    layer.__doc__ = summary
    LAYERS.named(f"{kind}pool1d")(layer)


_pooling("max", "Shortens a sequence to the highest value of each `size` steps.")
_pooling("avg", "Shortens a sequence to the mean of each `size` steps.")


def _steps(x: Flow, name: str) -> Flow:
    if x.is_sequence:
        return x
    if x.each:
        raise ValueError("it makes a sequence of the image, but each pixel needs its own answer")
    return replace(x, net=as_steps(x.net, x.shape, f"{name}.steps"), is_sequence=True)

"""A small GPT: a stack of transformer blocks."""

import math
from typing import Any

from workbench import sym
from workbench.base.settings import check_range
from workbench.graph.symbol import Symbol
from workbench.optim.initializers import Normal
from workbench.zoo.registries import RECIPES, Sample, register
from workbench.zoo.sequences import is_language, is_token, mean_over_tokens

_SIGMA = 0.02  # of the starting weights


@register
def gpt(
    outputs: int = 65,
    sample: Sample | None = None,
    /,
    layers: int = 4,
    heads: int = 4,
    width: int = 128,
    dropout: float = 0.0,
) -> Symbol:
    """A transformer for texts, in which each token gathers from the others by attention.

    Args:
        outputs: The number of tokens, or of classes.
        sample: A `Sample` that describes the data. Without it, the network predicts the next token
            from up to 64.
        layers: The number of transformer blocks.
        heads: The number of attention heads in each.
        width: The number of values for each token.
        dropout: The share of values that training drops.
    """
    sample = sample or Sample((64,), outputs, (64,))
    if sample.tokens is None:
        raise ValueError("gpt reads texts, but these samples are numbers. lstm can read those")
    check_range("layers", layers, at_least=1)
    ids, table = sym.Variable("data"), _weight("embedding")
    x = sym.Embedding(ids, table, sample.tokens, width, name="embedding")
    places = _weight("position", shape=(1, sample.shape[0], width))
    x = sym.broadcast_add(x, sym.slice_like(places, x, axes=1, name="position"), name="input")
    x = _dropout(x, "input", dropout)

    # To predict the next token it must not look ahead. To judge a text it sees all but the padding.
    mask = None if is_language(sample) else is_token(ids)
    sight = {"causal": True} if mask is None else {"use_mask": True, "mask": mask}
    sigma = _SIGMA / math.sqrt(2 * layers)  # so that the sum of all branches starts as large
    for block in (f"block{number}" for number in range(1, layers + 1)):
        y = _norm(x, f"{block}.norm1")
        qkv = (_dense(y, f"{block}.{part}", width) for part in ("query", "key", "value"))
        y = sym.Attention(*qkv, num_heads=heads, p=dropout, name=f"{block}.attention", **sight)
        y = _dropout(_dense(y, f"{block}.merge", width, sigma), f"{block}.merge", dropout)
        x = sym.elemwise_add(x, y, name=f"{block}.add1")

        y = _dense(_norm(x, f"{block}.norm2"), f"{block}.expand", 4 * width)
        y = sym.LeakyReLU(y, act_type="gelu", name=f"{block}.gelu")
        y = _dropout(_dense(y, f"{block}.shrink", width, sigma), f"{block}.shrink", dropout)
        x = sym.elemwise_add(x, y, name=f"{block}.add2")
    x = _norm(x, "norm")

    if mask is not None:
        return _dense(mean_over_tokens(x, mask), "output", outputs)
    # A token's score is how well the result matches its embedding.
    return _dense(x, "output", outputs, weight=table if outputs == sample.tokens else None)


@RECIPES.named("gpt")
def reference_recipe() -> dict[str, Any]:
    """nanoGPT's setting for a CPU at three times its rate: AdamW on batches of 12, with a warm-up
    and a cosine that ends after 2,000 steps."""
    return {
        "model": "gpt",
        "data": "shakespeare",
        "batch_size": 12,
        "optimizer": "adamw",
        "optimizer_params": {"beta2": 0.99},
        "lr": 3e-3,
        "wd": 0.1,
        "clip_norm": 1.0,
        "schedule": {"name": "cosine", "warmup_steps": 100, "max_update": 2000, "final_lr": 1e-4},
        "epochs": 2,
    }


def _weight(layer: str, sigma: float = _SIGMA, **known: Any) -> Symbol:
    return sym.Variable(f"{layer}_weight", init=Normal(sigma), **known)


def _dense(
    x: Symbol, name: str, units: int, sigma: float = _SIGMA, weight: Symbol | None = None
) -> Symbol:
    weight = _weight(name, sigma) if weight is None else weight
    return sym.FullyConnected(x, weight, num_hidden=units, no_bias=True, flatten=False, name=name)


def _norm(x: Symbol, name: str) -> Symbol:
    """Its scale does not decay, and its shift stays 0."""
    gamma, beta = sym.Variable(f"{name}_gamma", wd_mult=0), sym.Variable(f"{name}_beta", lr_mult=0)
    return sym.LayerNorm(x, gamma, beta, name=name)


def _dropout(x: Symbol, layer: str, share: float) -> Symbol:
    return sym.Dropout(x, p=share, name=f"{layer}.dropout") if share else x

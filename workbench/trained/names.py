"""Matching arrays to a graph's variables, whichever library named them."""

from collections.abc import Mapping
from typing import TypeVar

from workbench.gluon.block import Block
from workbench.graph.node import in_order
from workbench.graph.symbol import Symbol, heads_of

T = TypeVar("T")

# What PyTorch and Gluon call each kind of array, after the layer's path and a dot.
_ENDINGS = {
    "weight": ("weight",),
    "bias": ("bias",),
    "gamma": ("weight", "gamma"),
    "beta": ("bias", "beta"),
    "slope": ("weight", "alpha"),
    "mean": ("running_mean",),
    "variance": ("running_var",),
}
_PYTORCHS_COUNTER = ".num_batches_tracked"


def in_own_names(arrays: Mapping[str, T], symbol: Symbol) -> dict[str, T]:
    """`arrays`, renamed where the graph has another name for one."""
    nodes = in_order(heads_of(symbol))
    variables, renamed = {node.name for node in nodes if node.operator is None}, dict[str, str]()
    for node in nodes:
        roles = node.operator.inputs().values() if node.operator else ()
        for source, role in zip(node.inputs, roles, strict=True):
            if source.operator is None and source.name not in arrays:
                renamed |= {
                    f"{node.name}.{ending}": source.name for ending in _ENDINGS.get(role, ())
                }
    return {
        name if name in variables else renamed.get(name, name): array
        for name, array in arrays.items()
        if not name.endswith(_PYTORCHS_COUNTER)
    }


def in_path_names(arrays: Mapping[str, T], block: Block) -> dict[str, T]:
    """From the names that `export` and `collect_params().save` use, to a block's paths."""
    paths = {parameter.name: path for path, parameter in block._by_path().items()}
    return {paths.get(name, name): array for name, array in arrays.items()}

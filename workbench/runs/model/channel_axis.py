"""A dataset takes (N, C, W) arrays for images of one channel, and so gives them another axis. For
a network that cannot take images, such as one of `Conv1D` layers, that axis is removed again."""

from collections.abc import Callable, Mapping

from workbench.backend.arrays import Shape
from workbench.gluon.block import Block
from workbench.gluon.opaque import as_opaque_symbol
from workbench.graph.node import Node, Value, rebuilt
from workbench.graph.shapes import infer
from workbench.graph.symbol import Symbol, heads_of
from workbench.ops.reshaping import Squeeze
from workbench.ops.windows import SEQUENCES
from workbench.runs.model.graph import sample_shapes
from workbench.runs.state.manifest import DataFacts

Shapes = Mapping[str, Shape]
"""Of one sample, for each input."""


def symbol_for(symbol: Symbol, data: DataFacts) -> Symbol:
    """Any loss at its end is left out of the trial, since the run may replace that."""
    outputs = [head.inputs[0] if head.is_loss else head for head in heads_of(symbol)]

    def checked(shapes: Shapes) -> Symbol:
        infer(outputs, {name: (1, *shape) for name, shape in shapes.items()})
        return symbol

    return _first_that_fits(checked, {n: s[1:] for n, s in sample_shapes(outputs, data).items()})


def opaque_symbol_for(block: Block, samples: Shapes) -> Symbol:
    return _first_that_fits(lambda shapes: as_opaque_symbol(block, shapes), samples)


def _first_that_fits(network_for: Callable[[Shapes], Symbol], samples: Shapes) -> Symbol:
    """It tries the samples as they are, then without each one's axis, then without all of them."""
    names = tuple(name for name, shape in samples.items() if len(shape) == 3 and shape[0] == 1)
    errors = []
    for squeezed in dict.fromkeys([(), *zip(names), names]):
        shapes = {name: shape[name in squeezed :] for name, shape in samples.items()}
        try:
            return _squeezing(network_for(shapes), squeezed)
        except ValueError as error:
            errors.append(error)
    raise errors[-1 if SEQUENCES in str(errors[0]) else 0]


def _squeezing(network: Symbol, names: tuple[str, ...]) -> Symbol:
    def change(_: Node, node: Node) -> Node:
        if node.operator is None and node.name in names:
            return Node(f"{node.name}_as_sequences", Squeeze(axis=(1,)), (Value(node),))
        return node

    return Symbol(rebuilt(heads_of(network), change)) if names else network

"""A table of a block's layers."""

import contextlib
from typing import Any

from workbench.compat.namespaces import adds_to
from workbench.gluon.block import Block
from workbench.gluon.containers import HybridSequential, Sequential
from workbench.gluon.nesting import leaves
from workbench.gluon.parameter import Parameter


@adds_to(Block)
def summary(self: Block, *inputs: Any) -> None:
    """Call the block once, and print each layer's output shape and number of parameters.

    Args:
        *inputs: The arguments of that call.

    Examples:
        >>> net = wb.gluon.nn.Dense(3)
        >>> net.initialize()
        >>> net.summary(wb.nd.ones((4, 5)))
        Layer    Output shape  Parameters
        Input    (4, 5)                 0
        Dense-1  (4, 3)                18
        18 parameters, of which 18 are learned
    """
    rows = [("Layer", "Output shape", "Parameters"), ("Input", _shapes(inputs), "0")]
    sizes: dict[Parameter, int] = {}  # a shared one counts once

    def add_row(block: Block, _: Any, output: Any) -> None:
        own = {p: p.list_data()[0].size for p in block._own_by_name().values() if p._copies}
        name = f"{type(block).__name__}-{len(rows) - 1}"
        rows.append((name, _shapes(output), f"{sum(own.values()):,}"))
        sizes.update(own)

    with contextlib.ExitStack() as hooks:
        for block in dict.fromkeys(self._blocks()):
            if type(block) not in (Sequential, HybridSequential):
                hooks.enter_context(block.register_forward_hook(add_row))
        self(*inputs)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, shape, count in rows:
        print(name.ljust(widths[0]), shape.ljust(widths[1]), count.rjust(widths[2]), sep="  ")
    learned = sum(size for parameter, size in sizes.items() if parameter.grad_req != "null")
    print(f"{sum(sizes.values()):,} parameters, of which {learned:,} are learned")


def _shapes(arrays: Any) -> str:
    return ", ".join(str(getattr(part, "shape", part)) for part in leaves(arrays))

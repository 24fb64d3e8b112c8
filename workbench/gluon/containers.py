"""Blocks that apply other blocks in turn."""

from collections.abc import Iterator
from typing import Any

from workbench.gluon.block import Block
from workbench.gluon.hybrid import HybridBlock


class _Stack(Block):
    def add(self, *blocks: Block) -> None:
        """Put blocks at the end.

        Args:
            *blocks: The blocks, in order.
        """
        for block in blocks:
            self.register_child(block)

    def __getitem__(self, key: int | slice) -> Any:
        """One block, or for a slice another stack of the same ones."""
        if not isinstance(key, slice):
            return list(self)[key]
        part = self._empty_copy()
        part.add(*list(self)[key])
        return part

    def __iter__(self) -> Iterator[Block]:
        return iter(self._children.values())

    def __len__(self) -> int:
        return len(self._children)

    def _empty_copy(self) -> "_Stack":
        return type(self)(prefix=self.prefix)

    def _in_turn(self, x: Any) -> Any:
        for block in self:
            x = block(x)
        return x


class Sequential(_Stack):
    """Any blocks, one after the other. Fill it with `add`, and index it like a list.

    Args:
        prefix, params: As for `Block`.

    Examples:
        >>> net = wb.gluon.nn.Sequential()
        >>> net.add(wb.gluon.nn.Dense(8, activation="relu"), wb.gluon.nn.Dense(2))
        >>> net.initialize()
        >>> net(wb.nd.ones((4, 5))).shape
        (4, 2)
    """

    def forward(self, x: Any) -> Any:
        return self._in_turn(x)

    def _is_traceable(self) -> bool:
        is_plain = type(self).forward is Sequential.forward
        return is_plain and all(block._is_traceable() for block in self)


class HybridSequential(_Stack, HybridBlock):
    """Like `Sequential`, for hybrid blocks, which `hybridize` then plans as one graph.

    Args:
        prefix, params: As for `Block`.
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self._in_turn(x)

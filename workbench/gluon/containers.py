"""Blocks that apply other blocks in turn."""

from collections.abc import Iterator
from typing import Any

from workbench.gluon.block import Block
from workbench.gluon.hybrid import HybridBlock


class _Stack(Block):
    def add(self, *blocks: Block) -> None:
        for block in blocks:
            self.register_child(block)

    def __getitem__(self, key: int | slice) -> Any:
        """One block, or for a slice another stack of the same ones."""
        if not isinstance(key, slice):
            return list(self)[key]
        part = type(self)(prefix=self.prefix)
        part.add(*list(self)[key])
        return part

    def __iter__(self) -> Iterator[Block]:
        return iter(self._children.values())

    def __len__(self) -> int:
        return len(self._children)

    def _in_turn(self, x: Any) -> Any:
        for block in self:
            x = block(x)
        return x


class Sequential(_Stack):
    """Any blocks, one after the other."""

    def forward(self, x: Any) -> Any:
        return self._in_turn(x)

    def _is_traceable(self) -> bool:
        is_plain = type(self).forward is Sequential.forward
        return is_plain and all(block._is_traceable() for block in self)


class HybridSequential(_Stack, HybridBlock):
    """Hybrid blocks, one after the other, which `hybridize` plans as one graph."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self._in_turn(x)

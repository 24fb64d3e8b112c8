"""A network as a row of blocks. A block's height follows its image's side, or its number of
units, and its width the number of channels."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from workbench_widgets.markup import words
from workbench_widgets.markup.nodes import Node, h

_KINDS = {"Convolution": "conv", "Deconvolution": "deconv", "Pooling": "pool"}
_KINDS |= {"FullyConnected": "dense", "Embedding": "embed", "Attention": "attend"}
_KINDS |= {"Recurrent": "rnn", "RNN": "rnn"}
_MOST_BLOCKS = 7
_MOST_FOR_SEQUENCES = 5  # with sizes as wide as 257×384


class _Block(NamedTuple):
    kind: str
    shape: tuple[int, ...]
    layers: int = 1


def diagram(layers: Sequence[Any]) -> Node:
    """`layers` come from `wb.summary`."""
    blocks = _blocks(layers)
    side = max((block.shape[-1] for block in blocks if len(block.shape) == 3), default=1)
    units = max(math.prod(block.shape) for block in blocks if len(block.shape) != 3 or side == 1)
    told = ", ".join(f"{_name(block)} {words.shape(block.shape)}" for block in blocks)
    drawn = [_drawn(block, side, units) for block in blocks]
    return h("div.wb-diagram", drawn, role="img", aria_label=f"The layers: {told}")


def _blocks(layers: Sequence[Any]) -> list[_Block]:
    """Of a deep network, the layers that work at one image size share a block."""
    inputs = [x.shape for x in layers if x.operator == "Input"]
    first = _Block("input", max(inputs, key=math.prod), len(inputs))
    inner = [_Block(_KINDS[x.operator], x.shape) for x in layers if x.operator in _KINDS]
    if inner and inner[-1].shape == layers[-1].shape:
        inner.pop()
    if len(inner) + 2 > _MOST_BLOCKS:
        learned = (block for block in inner if block.kind != "pool")
        stages = itertools.groupby(learned, lambda block: (block.kind, block.shape[1:]))
        inner = [_merged(list(stage)) for _, stage in stages]
    is_sequence = any(len(block.shape) == 2 and math.prod(block.shape) >= 10**4 for block in inner)
    while len(inner) + 2 > (_MOST_FOR_SEQUENCES if is_sequence else _MOST_BLOCKS):
        inner[:2] = [_merged(inner[:2])]
    last = layers[-1].shape  # a sequence keeps its steps
    return [first, *inner, _Block("out", last if len(last) == 2 else (math.prod(last),))]


def _merged(blocks: list[_Block]) -> _Block:
    return blocks[-1]._replace(layers=sum(block.layers for block in blocks))


def _name(block: _Block) -> str:
    plural = "inputs" if block.kind == "input" else block.kind
    return block.kind if block.layers == 1 else f"{block.layers} {plural}"


def _drawn(block: _Block, side: int, units: int) -> Node:
    size = words.shape(block.shape)
    if len(block.shape) == 3:
        channels, rows, columns = block.shape
        height, width = math.sqrt(columns / side), min(34, 5 + 3.6 * math.log2(channels))
        size = f"{channels}×{rows}²" if rows == columns else size
        size = f"{rows}²" if block.layers > 1 and block.kind != "input" else size
        size = size if rows == columns else f"{rows}×{columns}"
    else:
        height, width = math.log(1 + math.prod(block.shape)) / math.log(1 + units), 6
    look = f"height: {max(8, 100 * height**1.5):.0f}%; width: {width:.0f}px"
    box = h("div", h(f"span.wb-{block.kind}", style=look))
    return h("div", box, h("span", _name(block)), h("span", size), title=words.shape(block.shape))

"""Cutting a length into ranges."""

import math
from itertools import pairwise

Range = tuple[int, int]


def in_pieces(whole: Range, pieces: int, multiple: int = 1) -> list[Range]:
    """Up to `pieces` ranges of like size. All but the last are a multiple of `multiple` long."""
    start, end = whole
    units = math.ceil((end - start) / multiple)
    edges = {min(start + units * piece // pieces * multiple, end) for piece in range(pieces + 1)}
    return list(pairwise(sorted(edges)))


def in_blocks(whole: Range, longest: int, multiple: int = 1) -> list[Range]:
    """The fewest such ranges that are at most `longest`, which is a multiple of `multiple`."""
    return in_pieces(whole, math.ceil(length(whole) / longest), multiple)


def length(part: Range) -> int:
    return part[1] - part[0]

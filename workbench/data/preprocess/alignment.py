"""Pairing the rows of pandas objects by their indexes."""

from collections.abc import Mapping
from typing import Any

from workbench.base.notes import Caution


def has_index(values: Any) -> bool:
    return hasattr(values, "iloc")


def indexed(source: Any) -> Any:
    """What gives a source's rows their index, if anything: itself, or its first Series."""
    return next(
        filter(has_index, source.values() if isinstance(source, Mapping) else [source]), None
    )


def aligned(values: Any, rows: Any, what: str) -> tuple[Any, list[str]]:
    """`values` in the order of `rows`, where the index tells it. One index may have been reset
    on the way, so whenever the two differ, a caution says how they were paired."""
    if not (has_index(values) and has_index(rows)) or values.index.equals(rows.index):
        return values, []
    if values.index.is_unique and rows.index.isin(values.index).all():
        values = values.loc[rows.index]
        outcome = "They are paired by index. If one was reset, give their .to_numpy() instead"
    else:
        outcome = "The indexes do not match up, so they are paired by position"
    return values, [Caution(f"Check {what}: their index is not that of the rows. {outcome}.")]

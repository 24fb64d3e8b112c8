"""Reading a run's data again as release 0.1 read it, so that its runs go on bit-identically."""

from collections.abc import Mapping, Sequence
from typing import Any

from workbench.data.sources.public import DATASETS


def released_arguments(origin: Mapping[str, Any], notes: Sequence[str]) -> dict[str, Any]:
    """That release mended nothing, and took any text that was not Unicode for Windows-1252."""
    if origin.get("source") in DATASETS:
        return dict(origin)
    was_windows = any(str(note).startswith("Read as cp1252,") for note in notes)
    return ({"encoding": "cp1252"} if was_windows else {}) | dict(origin) | {"as_is": True}


def skipped_heic(notes: Sequence[str]) -> bool:
    return any("it is in the HEIC format" in str(note) for note in notes)

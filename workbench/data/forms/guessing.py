"""The task that a source's layout suggests."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from workbench.data.forms.mask_files import are_paired_with_masks
from workbench.data.forms.text_files import SUFFIXES
from workbench.data.forms.texts import as_texts, is_prose
from workbench.data.sources.opening import existing_path, is_path
from workbench.data.sources.photos.listing import file_at, find_photos
from workbench.formats.images import has_photo_suffix

_SEPARATORS = "\t", ",", ";", r"\|", r"(?<=\d) +(?=[-+.\d])"
_BYTES_LOOKED_AT, _FEWEST_ROWS, _SHARE_ALIKE = 20_000, 3, 0.8


def likely_task(source: Any) -> str | None:
    """The `task` for `load` that `source` seems made for: "language" for prose, "text" for texts
    with labels, and "segmentation" for images with masks. None for all else.

    It is a guess, for a form to show. `load` itself makes none.
    """
    if is_path(source):
        return _of_files(existing_path(source))
    if isinstance(source, tuple) and len(source) == 2:
        return _of_pair(*source)
    return "language" if is_prose(source) else None


def _of_files(path: Path) -> str | None:
    if not (path.is_dir() or path.suffix.lower() == ".zip"):
        return "language" if is_prose(path) and not _has_columns(file_at(path)) else None
    photos, others = find_photos(path)
    if photos:
        return "segmentation" if are_paired_with_masks(path, photos) else None
    texts = [place for place in others if place[-1].lower().endswith(SUFFIXES)]
    if 2 * len(texts) <= len(others):  # such as a read-me beside a table
        return None
    if len({place[:-1] for place in texts}) > 1:
        return "text"
    return None if _has_columns(others[texts[0]]) else "language"


def _of_pair(x: Any, y: Any) -> str | None:
    if texts := as_texts(x):
        return None if has_photo_suffix(texts[0]) else "text"
    if not (isinstance(x, np.ndarray) and isinstance(y, np.ndarray) and y.ndim == 3):
        return None
    lies_over = y.shape[1:] in (x.shape[-2:], x.shape[1:3])
    return "segmentation" if lies_over and y.dtype.kind in "biu" else None


def _has_columns(file: Any) -> bool:
    """Whether most of its first lines have one separator equally often."""
    start = file.read(_BYTES_LOOKED_AT).replace(b"\0", b"").decode("latin-1")
    lines = [line for line in start.splitlines() if line.strip()]
    for separator in _SEPARATORS if len(lines) >= _FEWEST_ROWS else ():
        counts = Counter(len(re.findall(separator, line)) for line in lines)
        ((count, alike),) = counts.most_common(1)
        if count and alike >= _SHARE_ALIKE * len(lines):
            return True
    return False

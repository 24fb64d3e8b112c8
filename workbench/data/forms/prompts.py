"""Texts to predict for."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workbench.base.notes import Caution
from workbench.data.forms.text_files import SUFFIXES, holds_text_files, read_texts, text_files
from workbench.data.forms.texts import as_texts
from workbench.data.intake import Intake
from workbench.data.options import Options
from workbench.data.preprocess.alignment import has_index
from workbench.data.sources.opening import Tabular, existing_path, is_frame, is_path
from workbench.data.vocabulary import padded

_FILE_NAME = re.compile(r"[^\s]*\.(csv|tsv|txt|md|xlsx?|ods|jsonl?|parquet|feather|zip|gz)", re.I)


class Prompts(NamedTuple):
    """`ends` has the place of each one's last character, if the next is asked for."""

    numbers: np.ndarray
    ends: np.ndarray | None
    names: list[Any]
    notes: list[str]
    index: Any
    columns: Any


def read_prompts(x: Any, intake: Intake, options: Options) -> Prompts | None:
    """None for what is no text, such as the tokens' numbers."""
    vocabulary, (length,) = intake.text, intake.shape
    assert vocabulary is not None
    if (found := _texts_of(x, intake, options)) is None:
        return None
    texts, names, notes, columns = found
    rows, ends = list(map(vocabulary.encode, texts)), None
    if not vocabulary.has_words:
        if not all(map(len, rows)):
            raise ValueError("An empty text gives a language model nothing to go on from")
        rows = [row[-length:] for row in rows]
        ends = np.array(list(map(len, rows)), np.int64) - 1
    elif strange := [name for name, row in zip(names, rows, strict=True) if (row == 1).all()]:
        notes.append(
            Caution(
                f"The model knows no word of {len(strange):,} texts, such as "
                f"{str(strange[0])[:60]!r}, so its answers for those mean little."
            )
        )
    index = x.index if has_index(x) and len(x) == len(rows) else None
    return Prompts(padded(rows, length), ends, names, notes, index, columns or {"text": texts})


def _texts_of(
    x: Any, intake: Intake, options: Options
) -> tuple[list[str], list[Any], list[str], Any] | None:
    """With what to call each, notes, and the columns that they came with."""
    from workbench.data.tables import reading

    path = existing_path(x) if _names_a_file(x, intake) else None
    if path and (holds_text_files(path) or path.suffix.lower() in SUFFIXES):
        files = text_files(path)
        texts, doubts = read_texts(list(files.values()), options.dialect.encoding)
        names = list(map("/".join, files))
        return texts, list(names), doubts, {"file": names}
    if not (path or is_frame(x)):
        return None if (own := as_texts(x)) is None else (own, list(own), [], None)
    known = set(intake.text_columns)
    with Tabular(path or x, path).opened(options, known, keeps_rows=not path) as (table, _):
        only = next(iter(table.columns)) if len(table.columns) == 1 else None
        wanted = (*intake.text_columns, "text")[0]
        texts = table.texts(only or table.name_of(wanted))
    is_pandas = has_index(x) and not isinstance(x, Mapping)
    names = list(x.index if is_pandas else table.rows)
    return (
        texts,
        names,
        list(table.notes),
        dict(x.items()) if is_pandas else reading.as_texts(table),
    )


def _names_a_file(x: Any, intake: Intake) -> bool:
    """A word may happen to be a folder's name, so a `str` must also look like a path."""
    if not isinstance(x, str):
        return is_path(x)
    if not (intake.text and intake.text.has_words and is_path(x)):
        return False
    has_path_marks = "/" in x or "\\" in x or "." in x.strip(".")
    return bool(_FILE_NAME.fullmatch(x)) or (has_path_marks and Path(x).expanduser().exists())

"""JSON Lines, and JSON lists: one object for each row."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.formats.damage import blaming, parsing
from workbench.formats.dialect import Dialect
from workbench.formats.limits import MOST_CELLS, MOST_COLUMNS, check_count
from workbench.formats.tables.frames import from_columns
from workbench.formats.tables.table import Table

_ADVICE = 'A table in JSON has an object for each row, as to_json(orient="records") writes it'


def read_json_rows(content: bytes, dialect: Dialect) -> Table:
    """A key that a row lacks is a missing cell."""
    try:
        rows = _by_number(content)
    except ValueError as error:
        raise ValueError(f"{error}. {_ADVICE}") from None
    names = dict.fromkeys(name for row in rows.values() for name in row)
    check_count(len(names), MOST_COLUMNS, "columns")
    check_count(len(names) * len(rows), MOST_CELLS // 10, "cells")  # each is a Python object
    columns = {name: [row.get(name) for row in rows.values()] for name in names}
    return replace(from_columns(columns, dialect), rows=np.array(list(rows)))


def _by_number(content: bytes) -> dict[int, dict[str, Any]]:
    if content.lstrip().startswith(b"["):
        with parsing("JSON list"):
            rows = dict(enumerate(json.loads(content), 1))
    else:
        rows = {}
        for number, line in enumerate(content.splitlines(), 1):
            if line.strip():
                with blaming(f"line {number:,}"), parsing("JSON object"):
                    rows[number] = json.loads(line)
    for number, row in rows.items():
        if not isinstance(row, dict):
            raise ValueError(f"row {number:,} is no object")
        if len(rows) == 1 and any(isinstance(cell, dict | list) for cell in row.values()):
            raise ValueError("it is one object, with others inside")
    return rows

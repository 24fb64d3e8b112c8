"""Tables whose columns have types: Parquet, DataFrames and arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.formats.damage import parsing
from workbench.formats.dialect import Dialect
from workbench.formats.limits import MOST_CELLS, MOST_COLUMNS, check_count, check_unpacked
from workbench.formats.tables.buffers import arrow_copy
from workbench.formats.tables.cells import value_type
from workbench.formats.tables.table import Cells, Table, column_names

_PARQUET = "Parquet file"
_PANDAS_INDEX = "__index_level_"


def read_parquet(content: bytes, dialect: Dialect) -> Table:
    import pyarrow.parquet

    with parsing(_PARQUET):
        file = pyarrow.parquet.ParquetFile(
            pa.BufferReader(arrow_copy(content)), page_checksum_verification=True
        )
        facts = file.metadata
        groups = [facts.row_group(i) for i in range(facts.num_row_groups)]
    rows = sum(abs(group.num_rows) for group in groups)
    check_count(rows * facts.num_columns, MOST_CELLS, "cells")
    check_unpacked(sum(abs(group.total_byte_size) for group in groups), len(content))
    with parsing(_PARQUET):
        # In batches, so that a false row count cannot claim memory.
        table = pa.Table.from_batches(file.iter_batches(), file.schema_arrow)
        table.validate(full=True)
    if len(table) != facts.num_rows:
        raise ValueError(f"it declares {facts.num_rows:,} rows, but holds {len(table):,}")
    return from_frame(table, dialect)


def from_frame(frame: Any, dialect: Dialect) -> Table:
    """Of pandas, or of any library that speaks Arrow. pandas's index counts if it has a name."""
    if not hasattr(frame, "iloc"):
        with parsing("Arrow table"):
            table = pa.table(frame)
            names, facts = table.column_names, table.schema.pandas_metadata or {}
            index = tuple(map(str, facts.get("index_columns", ())))
        return replace(_table(names, table.columns, dialect), index=index)
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    columns = [as_cells(column) for _, column in frame.items()]
    return _table(list(frame.columns), columns, dialect)


def from_columns(arrays: Mapping[str, Any], dialect: Dialect) -> Table:
    return _table(list(arrays), list(map(as_cells, arrays.values())), dialect)


def as_cells(values: Any) -> Cells:
    try:
        return _plain(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError):  # of several types, as a spreadsheet's may be
        return _as_texts(values)


def _as_texts(values: Iterable[Any]) -> Cells:
    return pa.array(["" if value is None else str(value) for value in values], pa.string())


def _plain(cells: Cells) -> Cells:
    """pandas's intervals and periods as the text that it shows for them."""
    kind = value_type(cells)
    if getattr(kind, "extension_name", "").startswith("pandas."):
        return _as_texts(kind.to_pandas_dtype().__from_arrow__(_decoded(cells)))
    return cells


def _decoded(cells: Cells) -> Cells:
    whole = pa.chunked_array(cells).combine_chunks()
    return whole.dictionary_decode() if pa.types.is_dictionary(whole.type) else whole


def _table(names: list[Any], columns: list[Cells], dialect: Dialect) -> Table:
    check_count(len(columns), MOST_COLUMNS, "columns")
    pairs = zip(column_names(names), columns, strict=True)
    named = {name: _plain(cells) for name, cells in pairs if not name.startswith(_PANDAS_INDEX)}
    counts = {name: len(cells) for name, cells in named.items()}
    if not any(counts.values()):
        raise ValueError("it has no rows of data")
    if len(set(counts.values())) > 1:
        raise ValueError(f"its columns differ in length: {counts}")
    return Table(named, np.arange(1, len(columns[0]) + 1), dialect, has_types=True)

"""Arrow's threads can outlive a read, and crash Python if the bytes that they hold are its own."""

import sys

import pyarrow as pa
import pyarrow.parquet
import pytest

from workbench.formats.dialect import Dialect
from workbench.formats.tables.delimited import read_delimited
from workbench.formats.tables.frames import read_parquet


def parquet():
    pyarrow.parquet.write_table(
        pa.table({"a": [1, 3], "b": [2, 4]}), out := pa.BufferOutputStream()
    )
    return out.getvalue().to_pybytes()


@pytest.mark.parametrize(
    ("write", "read"),
    [
        (lambda: b"a,b\n1,2\n3,4\n", lambda content: read_delimited(content, Dialect(), ())),
        (parquet, lambda content: read_parquet(content, Dialect())),
    ],
    ids=["csv", "parquet"],
)
def test_a_reader_that_lingers_holds_none_of_pythons_bytes(monkeypatch, write, read):
    lingering, open_reader = [], pa.BufferReader

    def linger(source):
        lingering.append(open_reader(source))
        return lingering[-1]

    monkeypatch.setattr(pa, "BufferReader", linger)
    content = write()
    holders = sys.getrefcount(content)
    assert list(read(content).columns) == ["a", "b"]
    assert lingering
    assert sys.getrefcount(content) == holders

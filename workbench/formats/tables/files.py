"""A table's file, of a kind that its first bytes tell."""

from collections.abc import Collection
from pathlib import Path

from workbench.formats.archives import ZIP_MAGIC, read_unpacked
from workbench.formats.dialect import Dialect
from workbench.formats.images import starts_like_photo
from workbench.formats.tables.delimited import read_delimited
from workbench.formats.tables.excel import read_workbook
from workbench.formats.tables.frames import read_parquet
from workbench.formats.tables.table import Table

_OTHER_KINDS = {
    b"\xd0\xcf\x11\xe0": "it is an old or encrypted Excel file. Save it as plain .xlsx or CSV",
    b"\x80": "it is a pickle, which is never loaded. Save it as Parquet or CSV",
    b"\0\0\x08": "it is an IDX file. Give the folder that holds the images and the labels",
    b"%PDF": "it is a PDF file, not a table",
    b"<!DOCTYPE": "it is a web page, not a table",
    b"<html": "it is a web page, not a table",
    b"<?xml": "it is XML, not a table",
    b'{"': "it is JSON. Read it with pandas, and pass the DataFrame",
    b"[{": "it is JSON. Read it with pandas, and pass the DataFrame",
    b"version https://git-lfs": "it is a Git LFS pointer. Fetch the real file with `git lfs pull`",
}


def read_table(path: Path, dialect: Dialect, known: Collection[str] = ()) -> Table:
    """`known` holds names that the user has given for columns, which helps to find the header."""
    content = read_unpacked(path)
    if content.startswith(b"PAR1"):
        return read_parquet(content, dialect)
    if content.startswith(ZIP_MAGIC):
        return read_workbook(content, dialect, known)
    if starts_like_photo(content):
        raise ValueError("it is one photo. Give a folder that has a folder for each class")
    for opening, problem in _OTHER_KINDS.items():
        if content.startswith(opening):
            raise ValueError(problem)
    return read_delimited(content, dialect, known)

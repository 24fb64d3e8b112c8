"""A table's file, of a kind that its first bytes tell."""

import re
from collections.abc import Collection
from dataclasses import replace

from workbench.formats.archives import ZIP_MAGIC, open_zip, unpacked, visible_members
from workbench.formats.damage import parsing
from workbench.formats.dialect import Dialect
from workbench.formats.images import starts_like_photo
from workbench.formats.tables.delimited import read_delimited
from workbench.formats.tables.feather import FEATHER_MAGIC, read_feather
from workbench.formats.tables.frames import read_parquet
from workbench.formats.tables.json_rows import read_json_rows
from workbench.formats.tables.table import Table, listed
from workbench.formats.tables.workbooks import XLS_MAGIC, is_workbook, read_workbook
from workbench.formats.text import decode_text

_JSON = re.compile(
    rb'\s*((#|//|```).*\s+){0,9}((\[\s*)?\{\s*"|\[\s*\[)'
)  # even below a stray comment
_OTHER_KINDS = {
    rb"\x80[\2-\5]": "it is a pickle, which is never loaded. Save it as Parquet or CSV",
    rb"\0\0\x08": "it is an IDX file. Give the folder that holds the images and the labels",
    rb"%PDF": "it is a PDF file, not a table",
    rb"<!DOCTYPE|<html": "it is a web page, not a table",
    rb"<\?xml": "it is XML, not a table",
    rb"(?s).{257}ustar[ \0]": "it is a tar archive. Unpack it, and give the table or the folder",
    rb"version https://git-lfs": "it is a Git LFS pointer. Fetch the real file with `git lfs pull`",
}


def decode_table(content: bytes, dialect: Dialect, known: Collection[str] = ()) -> Table:
    """`known` holds names that the user has given for columns, which helps to find the header."""
    content = _out_of_zip(unpacked(content))
    if content.startswith(b"PAR1"):
        return read_parquet(content, dialect)
    if content.startswith(FEATHER_MAGIC):
        return read_feather(content, dialect)
    if content.startswith((ZIP_MAGIC, XLS_MAGIC)):
        return read_workbook(content, dialect, known)
    if starts_like_photo(content):
        raise ValueError("it is one photo. Give a folder that has a folder for each class")
    for opening, problem in _OTHER_KINDS.items():
        if re.match(opening, content):
            raise ValueError(problem)
    text = decode_text(content, dialect.encoding, dialect.usual_encoding)
    dialect = replace(dialect, encoding=text.encoding)
    try:
        if _JSON.match(text.utf8):
            table = read_json_rows(text.utf8, dialect)
        else:
            table = read_delimited(text.utf8, dialect, known)
    except ValueError as error:
        raise ValueError(". ".join([str(error), *text.doubts])) from None
    return replace(table, notes=(f"The encoding is {text.encoding}.", *text.doubts, *table.notes))


def _out_of_zip(content: bytes) -> bytes:
    """The one file in an archive. A workbook, which is an archive too, stays as it is."""
    if not content.startswith(ZIP_MAGIC):
        return content
    with open_zip(content, "workbook or zip file") as archive:
        if is_workbook(archive):
            return content
        members = list(visible_members(archive).values())
        if len(members) != 1:
            names = listed(member.filename for member in members)
            raise ValueError(f"it is a zip file of [{names}]. Unpack it, and give one table")
        with parsing("zip file"):
            return archive.read(members[0])

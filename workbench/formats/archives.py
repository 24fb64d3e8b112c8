"""Compressed files and zip archives, unpacked within the limits."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from workbench.base.files import writing_atomically
from workbench.formats.damage import blaming, parsing
from workbench.formats.limits import check_unpacked

ZIP_MAGIC = b"PK\x03\x04"

_SYSTEM_FILES = "__macosx", "thumbs.db", "desktop.ini", "@eadir"
_CHUNK = 1 << 24


def _open_zstandard(packed: io.BytesIO) -> Any:
    import pyarrow

    return pyarrow.CompressedInputStream(packed, "zstd")


# With the first bytes that tell each, whatever the file's name.
_COMPRESSIONS: dict[str, tuple[bytes, Callable[[io.BytesIO], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
    "Zstandard": (rb"\x28\xb5\x2f\xfd", _open_zstandard),
}


def unpacked(content: bytes) -> bytes:
    """What is not compressed stays as it is."""
    for name, (magic, open_stream) in _COMPRESSIONS.items():
        if re.match(magic, content):
            with open_stream(io.BytesIO(content)) as stream:
                return _read_within_limit(stream, len(content), f"{name} file")
    return content


def open_zip(content: bytes, kind: str) -> zipfile.ZipFile:
    """No member gives more bytes than it declares, so checking those is enough."""
    with parsing(kind):
        archive = zipfile.ZipFile(io.BytesIO(content))
    check_unpacked(sum(member.file_size for member in archive.infolist()), len(content))
    return archive


def visible_members(archive: zipfile.ZipFile) -> dict[tuple[str, ...], zipfile.ZipInfo]:
    """The files that are not hidden, by the parts of their paths."""
    members = {}
    for member in archive.infolist():
        parts = tuple(part for part in member.filename.replace("\\", "/").split("/") if part != ".")
        if parts and parts[-1] and not any(map(is_hidden, parts)):
            members[parts] = member
    return members


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(ZIP_MAGIC)) == ZIP_MAGIC


def write_zip(path: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """From names and contents. Only JSON is compressed, since weights hardly shrink."""
    with writing_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in files:
            member = zipfile.ZipInfo(name, time.localtime()[:6])
            member.external_attr = 0o100644 << 16
            how = zipfile.ZIP_DEFLATED if ".json" in name else zipfile.ZIP_STORED
            archive.writestr(member, content, how)


@contextlib.contextmanager
def extracted(path: Path) -> Iterator[Path]:
    """A temporary folder with a zip file's visible files, less any folder around them all."""
    with tempfile.TemporaryDirectory() as folder:
        with blaming(path):
            _extract(path, Path(folder))
        yield Path(folder)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FILES


def _read_within_limit(stream: Any, packed_bytes: int, kind: str) -> bytes:
    whole = io.BytesIO()
    while True:
        with parsing(kind):
            chunk = stream.read(_CHUNK)
        if not chunk:
            return whole.getvalue()
        check_unpacked(whole.tell() + len(chunk), packed_bytes)
        whole.write(chunk)


def _extract(path: Path, folder: Path) -> None:
    with parsing("zip file"):
        archive = zipfile.ZipFile(path)
    with archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
        for name in archive.namelist():
            steps = name.replace("\\", "/").split("/")
            if not steps[0] or ".." in steps or any(PureWindowsPath(s).drive for s in steps):
                raise ValueError(f"its member {name!r} would lie outside its folder")
        members = visible_members(archive)
        while len({parts[0] for parts in members}) == 1 and min(map(len, members)) > 1:
            members = {parts[1:]: member for parts, member in members.items()}
        for parts, member in members.items():
            target = folder.joinpath(*parts)
            with parsing("zip file"):
                content = archive.read(member)
                target.parent.mkdir(parents=True, exist_ok=True)  # a file may have taken its name
            target.write_bytes(content)

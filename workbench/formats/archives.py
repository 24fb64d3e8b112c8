"""gzip and zip, unpacked within the limits."""

import gzip
import io
import zipfile
from pathlib import Path

from workbench.formats.damage import parsing
from workbench.formats.limits import check_unpacked

GZIP_MAGIC, ZIP_MAGIC = b"\x1f\x8b", b"PK\x03\x04"

_CHUNK = 1 << 24


def read_unpacked(path: Path) -> bytes:
    """A file's content. gzip is recognised by its first bytes, whatever the name."""
    content = path.read_bytes()
    if not content.startswith(GZIP_MAGIC):
        return content
    unpacked = io.BytesIO()
    with gzip.open(io.BytesIO(content)) as file:
        while True:
            with parsing("gzip file"):
                chunk = file.read(_CHUNK)
            if not chunk:
                return unpacked.getvalue()
            check_unpacked(unpacked.tell() + len(chunk), len(content))
            unpacked.write(chunk)


def open_zip(content: bytes, kind: str) -> zipfile.ZipFile:
    """No member gives more bytes than it declares, so checking those is enough."""
    with parsing(kind):
        archive = zipfile.ZipFile(io.BytesIO(content))
    check_unpacked(sum(member.file_size for member in archive.infolist()), len(content))
    return archive

"""A store in a local folder, which names content by its SHA-256."""

import hashlib
import re
from pathlib import Path

from workbench.base.files import PathLike, write_atomically
from workbench.formats import documents
from workbench.formats.damage import blaming
from workbench.jobs.store import Store

FORMAT_VERSION = 1

_ABOUT, _OBJECTS, _JOURNAL = "store.json", "objects", "journal"


class FolderStore(Store):
    """Every file is written once and whole, so any number of processes can share it."""

    def __init__(self, path: PathLike) -> None:
        self._path = Path(path).expanduser().resolve()
        if self._path.is_file():
            raise NotADirectoryError(f"{self._path} is a file, where a store's folder is needed")
        if (about := self._path / _ABOUT).exists():
            with blaming(about):
                documents.check_version(documents.decode(about.read_bytes()), FORMAT_VERSION)

    def __repr__(self) -> str:
        return f"the store {self._path}"

    def write(self, content: bytes) -> str:
        hash = hashlib.sha256(content).hexdigest()
        self._write(_OBJECTS, hash, content)  # which also mends a damaged copy
        return hash

    def read(self, hash: str) -> bytes:
        if not re.fullmatch("[0-9a-f]{64}", hash := hash.strip()):
            raise ValueError(
                f"{hash!r:.80} is no hash of {self}, which are 64 hexadecimal digits. "
                "For an IPFS hash, give a Kubo node's URL as the store"
            )
        try:
            content = (self._path / _OBJECTS / hash).read_bytes()
        except FileNotFoundError:
            raise FileNotFoundError(f"{hash} is not in {self}") from None
        if hashlib.sha256(content).hexdigest() != hash:
            raise self._altered(hash)
        return content

    def _note(self, entry: str, hash: str) -> None:
        self._write(_JOURNAL, entry, b"")

    def _journal(self) -> list[str]:
        return [path.name for path in (self._path / _JOURNAL).glob("[0-9]*")]

    def _write(self, part: str, name: str, content: bytes) -> None:
        (self._path / part).mkdir(parents=True, exist_ok=True)
        if not (self._path / _ABOUT).exists():
            write_atomically(self._path / _ABOUT, documents.encode({"version": FORMAT_VERSION}))
        write_atomically(self._path / part / name, content)

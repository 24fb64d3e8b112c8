"""Readers and writers of `.rec` files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self

from workbench.base.files import PathLike
from workbench.base.settings import settings_of
from workbench.formats.records import encode_record, read_index, read_record


class MXRecordIO:
    """Reads or writes records in order. A record is any bytes.

    Args:
        uri: The `.rec` file.
        flag: "r" to read it, or "w" to write it anew.
    """

    def __init__(self, uri: PathLike, flag: Literal["r", "w"]) -> None:
        self.uri, self.writable = Path(uri), settings_of(MXRecordIO)["flag"].parse(flag) == "w"
        self.open()

    @property
    def is_open(self) -> bool:
        """Whether the file is open."""
        return not self._file.closed

    def open(self) -> None:
        """Open the file again, after `close`."""
        self._file: BinaryIO = (
            self.uri.open("wb", buffering=0) if self.writable else self.uri.open("rb")
        )

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def reset(self) -> None:
        """Go back to the first record. A file that is being written starts empty again."""
        self.close()
        self.open()

    def tell(self) -> int:
        """The offset of the next record, in bytes."""
        return self._file.tell()

    def read(self) -> bytes | None:
        """The next record, or None after the last."""
        return read_record(self._opened_for("r"))

    def write(self, buf: bytes) -> None:
        """Add a record.

        Args:
            buf: Its bytes.
        """
        rest = memoryview(encode_record(buf))
        while rest:
            rest = rest[self._opened_for("w").write(rest) :]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _opened_for(self, flag: str) -> BinaryIO:
        if self.writable != (flag == "w"):
            raise ValueError(f"For this, {self.uri} must be opened with the flag {flag!r}")
        return self._file


class MXIndexedRecordIO(MXRecordIO):
    """Also reaches records by key, through an `.idx` file.

    Args:
        idx_path: The `.idx` file.
        uri: The `.rec` file.
        flag: "r" to read them, or "w" to write them anew.
        key_type: Turns a key's text into a key.
    """

    def __init__(
        self,
        idx_path: PathLike,
        uri: PathLike,
        flag: Literal["r", "w"],
        key_type: Callable[[Any], Any] = int,
    ) -> None:
        self.idx_path, self.key_type = Path(idx_path), key_type
        super().__init__(uri, flag)

    @property
    def keys(self) -> list[Any]:
        """The records' keys, in the order of the index."""
        return list(self.idx)

    def open(self) -> None:
        if self.writable:
            self.idx_path.write_bytes(b"")
        self.idx = {self.key_type(key): offset for key, offset in read_index(self.idx_path).items()}
        super().open()

    def seek(self, idx: Any) -> None:
        """Go to a record, which `read` then gives.

        Args:
            idx: Its key.
        """
        if idx not in self.idx:
            raise KeyError(f"{self.idx_path} has no key {idx!r}")
        self._opened_for("r").seek(self.idx[idx])

    def read_idx(self, idx: Any) -> bytes | None:
        """One record.

        Args:
            idx: Its key.
        """
        self.seek(idx)
        return self.read()

    def write_idx(self, idx: Any, buf: bytes) -> None:
        """Add a record under a key.

        Args:
            idx: Its key.
            buf: Its bytes.
        """
        key, offset = self.key_type(idx), self.tell()
        if {"\t", "\n", "\r"} & set(str(key)):
            raise ValueError(f"A key cannot hold tabs or line breaks, as {key!r} does")
        self.write(buf)
        with self.idx_path.open("ab") as index:
            index.write(f"{key}\t{offset}\n".encode())
        self.idx[key] = offset

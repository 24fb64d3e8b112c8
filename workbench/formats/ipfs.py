"""IPFS's content identifiers, and the blocks in which it keeps a file."""

import base64
import hashlib
import io
from collections.abc import Callable, Iterator
from typing import NamedTuple

_RAW, _DAG_PB = 0x55, 0x70
_FILE_TYPES = 0, 2  # UnixFS's "raw" and "file"
_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_DIGESTS: dict[int, Callable[[bytes], bytes]] = {
    0x00: bytes,  # the identifier holds the block itself
    0x12: lambda block: hashlib.sha256(block).digest(),
    0x13: lambda block: hashlib.sha512(block).digest(),
    0x14: lambda block: hashlib.sha3_512(block).digest(),
    0x16: lambda block: hashlib.sha3_256(block).digest(),
    0xB220: lambda block: hashlib.blake2b(block, digest_size=32).digest(),
}


class Cid(NamedTuple):
    text: str
    codec: int
    function: int
    digest: bytes

    @classmethod
    def parse(cls, text: str) -> "Cid":
        try:
            return cls.from_bytes(_binary(text))
        except ValueError:
            raise ValueError("it is no IPFS hash, which starts with Qm or b") from None

    @classmethod
    def from_bytes(cls, binary: bytes) -> "Cid":
        if binary.startswith(b"\x12\x20"):  # version 0 is a bare SHA-256
            binary = bytes([1, _DAG_PB]) + binary
        stream = io.BytesIO(binary)
        version, codec, function, size = (_varint(stream) for _ in range(4))
        if version != 1 or len(digest := stream.read()) != size:
            raise ValueError("it holds a damaged hash")
        return cls(
            "b" + base64.b32encode(binary).decode().lower().rstrip("="), codec, function, digest
        )

    def names(self, block: bytes) -> bool:
        if self.function not in _DIGESTS:
            raise ValueError(f"its hash function, {self.function:#x}, cannot be checked here")
        return _DIGESTS[self.function](block) == self.digest


def read_block(cid: Cid, block: bytes) -> tuple[bytes, list[Cid]]:
    """A piece of a file, and the blocks whose pieces follow it."""
    if cid.codec == _RAW:
        return block, []
    node = list(_fields(block)) if cid.codec == _DAG_PB else []
    unix_fs = dict(_fields(dict(node).get(1, b"")))
    if not any(unix_fs.get(1) == bytes([kind]) for kind in _FILE_TYPES):
        raise ValueError("it is no file; it may be a folder")
    links = [dict(_fields(link)).get(1, b"") for number, link in node if number == 2]
    return unix_fs.get(2, b""), list(map(Cid.from_bytes, links))


def _binary(text: str) -> bytes:
    if text.startswith("Qm") and len(text) == 46:
        number = sum(_BASE58.index(digit) * 58**place for place, digit in enumerate(text[::-1]))
        return number.to_bytes(34)
    if not text.startswith("b"):
        raise ValueError
    return base64.b32decode(text[1:].upper() + "=" * (-len(text[1:]) % 8))


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Those of a protocol buffer, by number. A whole number comes as it is spelled."""
    stream = io.BytesIO(message)
    while stream.tell() < len(message):
        number, wire_type = divmod(_varint(stream), 8)
        start, size = stream.tell(), _varint(stream)
        if wire_type not in (0, 2) or (wire_type == 2 and size > len(message) - stream.tell()):
            raise ValueError("it holds a damaged block")
        yield number, stream.read(size) if wire_type == 2 else message[start : stream.tell()]


def _varint(stream: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := stream.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    raise ValueError("it holds a damaged number")

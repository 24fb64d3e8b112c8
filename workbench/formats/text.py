"""Text in whichever encoding an editor or a spreadsheet saved it."""

import codecs
from pathlib import Path

from workbench.formats.damage import blaming

# UTF-32's little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_WINDOWS = "cp1252"
_SAMPLE = 4096


def as_utf8(content: bytes, encoding: str | None = None) -> tuple[bytes, str]:
    """`content` in UTF-8 without a byte order mark, and the encoding that it was in."""
    chosen = encoding or _declared_encoding(content)
    if chosen is not None:
        content = _decoded(content, chosen).removeprefix("\ufeff").encode()
    elif not content.isascii():
        try:
            content.decode()
        except UnicodeDecodeError:
            # Other text is almost never valid UTF-8 by chance, so this is UTF-8 with damage.
            is_damaged = not content.decode(errors="ignore").isascii()
            chosen = "utf-8" if is_damaged else _WINDOWS
            content = _decoded(content, chosen).encode()
    if (zero := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, zero) + 1
        raise ValueError(f"it is not text: line {line:,} has a zero byte")
    return content, chosen or "utf-8"


def read_lines(path: Path) -> list[str]:
    with blaming(path):
        return [line.decode() for line in as_utf8(path.read_bytes())[0].splitlines()]


def read_names(path: Path) -> list[str]:
    """One name a line, such as those of classes."""
    return [line.strip() for line in read_lines(path) if line.strip()]


def _declared_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    sample = content[:_SAMPLE]
    for encoding, high_bytes in (("utf-16-le", sample[1::2]), ("utf-16-be", sample[::2])):
        if high_bytes.count(0) > len(high_bytes) / 2:
            return encoding
    return None


def _decoded(content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except LookupError:
        raise ValueError(f"there is no encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"line {line:,} is not {encoding} text. If the file is intact, save it as UTF-8 or "
            "give its encoding"
        ) from None

"""Text in whichever encoding an editor or a spreadsheet saved it."""

import re
from pathlib import Path
from typing import NamedTuple

from workbench.base.notes import Caution, about, warn_of
from workbench.formats.damage import blaming

ENCODING_DOUBT = "Check the encoding"
UNICODE = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"

_SURE = 0.5
_IN_PLAIN_ASCII = "utf-7", "hz"  # which a cell such as "+AGE-" would pass for
_UNUSUAL_WORD = re.compile(r"\w{0,20}[^\0-\x7f]\w{0,20}")


class Text(NamedTuple):
    """`utf8` has no byte order mark. `doubts` has a caution if `encoding` is a mere guess."""

    utf8: bytes
    encoding: str
    doubts: list[str]


def decode_text(content: bytes, encoding: str | None = None, usual: str | None = None) -> Text:
    """Without an `encoding`, it is detected: among all, or between Unicode and the `usual` one."""
    is_sure = True
    if not encoding:
        import chardet

        guess = chardet.detect(
            content,
            max_bytes=len(content) + 1,
            compat_names=False,
            include_encodings=(usual and (*UNICODE, usual)) or None,
            exclude_encodings=_IN_PLAIN_ASCII,
            no_match_encoding=None,
        )
        encoding = guess["encoding"]
        is_sure = guess["confidence"] >= _SURE or encoding == usual
    if encoding is None:
        raise ValueError("it is not text in any likely encoding. If it is text, give its encoding")
    utf8 = _as_utf8(content, encoding)
    if (zero := utf8.find(b"\0")) >= 0:
        raise ValueError(f"it is not text: line {_last_line(utf8[:zero]):,} has a zero byte")
    return Text(utf8, encoding, [] if is_sure or utf8.isascii() else [_doubt(utf8, encoding)])


def read_lines(path: Path) -> list[str]:
    with blaming(path):
        return [line.decode() for line in decode_text(path.read_bytes()).utf8.splitlines()]


def read_names(path: Path) -> list[str]:
    """One name a line, such as those of classes."""
    with blaming(path):
        text = decode_text(path.read_bytes())
    warn_of(about(path.name, text.doubts))
    return [name for line in text.utf8.splitlines() if (name := line.decode().strip())]


def _as_utf8(content: bytes, encoding: str) -> bytes:
    if encoding == "ascii" and content.isascii():  # which saves two copies of a large table
        return content
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise ValueError(f"there is no encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = _last_line(content[: error.start].decode(encoding, "replace").encode())
        raise ValueError(
            f"line {line:,} is not {encoding} text. If the file is intact, save it as UTF-8 or "
            "give its encoding"
        ) from None


def _last_line(utf8: bytes) -> int:
    return utf8.count(b"\n") + 1


def _doubt(utf8: bytes, encoding: str) -> Caution:
    line = next((line for line in utf8.splitlines() if not line.isascii()), b"").decode()
    words = _UNUSUAL_WORD.findall(line)[:3]
    return Caution(
        f"{ENCODING_DOUBT}: {encoding} is an unsure guess, which gives {words}. "
        "If that is misspelt, give the encoding, or save the file as UTF-8."
    )

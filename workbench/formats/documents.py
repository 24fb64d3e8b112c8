"""JSON documents, read so that an error names the place at fault."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

from workbench.base.settings import Setting
from workbench.formats.damage import parsing
from workbench.formats.text import decode_text

T = TypeVar("T")

Document = dict[str, Any]

_WORDS: dict[type, str] = {dict: "an object", list: "a list"}


def decode(content: bytes) -> Document:
    text = decode_text(content).utf8
    with parsing("JSON document"):
        document = json.loads(text, object_pairs_hook=_without_repeats)
    if not isinstance(document, dict):
        raise ValueError(f"it holds {_brief(document)}, where a JSON object is needed")
    return document


def encode(document: Mapping[str, Any]) -> bytes:
    """Equal documents give equal bytes, and so equal hashes."""
    try:
        text = json.dumps(document, sort_keys=True, separators=(",", ":"), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The document cannot be written as JSON: {error}") from None
    return text.encode() + b"\n"


def member(document: Any, key: str, kind: type[T]) -> T:
    if not isinstance(document, Mapping):
        raise ValueError(f"it is {_brief(document)}, where an object is needed")
    if (value := document.get(key)) is None:
        alike = [name for name in document if name != key and str(name).lower() == key.lower()]
        raise ValueError(f"it has no {key!r}" + (f", but {alike[0]!r}" if alike else ""))
    if kind not in _WORDS:
        parsed: T = Setting(key, kind).parse(value)
        return parsed
    if not isinstance(value, kind):
        raise ValueError(f"{key} must be {_WORDS[kind]}, not {_brief(value)}")
    return value


def check_version(document: Document, newest: int) -> None:
    if (version := member(document, "version", int)) > newest:
        raise ValueError(f"it has format version {version}; upgrade the workbench to read it")


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    document: Document = {}
    for key, value in pairs:
        if key in document and document[key] != value:
            raise ValueError(f"it has two values for {key!r}")
        document[key] = value
    return document


def _brief(value: Any) -> str:
    return _WORDS.get(type(value)) or repr(value)[:40]

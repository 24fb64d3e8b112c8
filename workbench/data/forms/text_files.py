"""Finding and decoding files of text."""

from collections.abc import Mapping
from pathlib import Path

from workbench.base.notes import about
from workbench.data.photos.files import PhotoFile
from workbench.data.sources.photos.listing import Place, file_at, find_photos
from workbench.formats.damage import blaming
from workbench.formats.text import decode_text

MOST_BYTES = 200_000_000

SUFFIXES = ".txt", ".text", ".md"


def holds_text_files(path: Path) -> bool:
    return path.is_dir() or (path.suffix.lower() == ".zip" and bool(_in_collection(path)))


def text_files(path: Path) -> Mapping[Place, PhotoFile]:
    """Those in a folder or a zip file, in order, or else the one file."""
    if not holds_text_files(path):
        return {(path.name,): file_at(path)}
    if not (files := _in_collection(path)):
        raise FileNotFoundError(f"{path} holds no files that end in {', '.join(SUFFIXES)}")
    return files


def read_texts(files: list[PhotoFile], encoding: str | None) -> tuple[list[str], list[str]]:
    """Each file's text, and any doubts about their encodings."""
    texts, doubts, room = [], [], MOST_BYTES
    for file in files:
        with blaming(file.name):
            if (room := room - len(content := file.read(room + 1))) < 0:
                raise ValueError(f"with it, the texts are past the limit of {MOST_BYTES:,} bytes")
            text = decode_text(content, encoding) if content else None
        texts.append(text.utf8.decode() if text else "")
        doubts += about(Path(file.name).name, text.doubts if text else ())
    return texts, doubts


def _in_collection(path: Path) -> dict[Place, PhotoFile]:
    others = find_photos(path)[1]
    return {place: file for place, file in others.items() if place[-1].lower().endswith(SUFFIXES)}

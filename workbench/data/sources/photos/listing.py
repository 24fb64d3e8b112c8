"""Finding the photos in a folder or a zip file."""

import contextlib
import functools
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from workbench.data.photos.files import PhotoFile
from workbench.formats.archives import is_hidden, visible_members
from workbench.formats.damage import blaming, parsing
from workbench.formats.images import has_photo_suffix, starts_like_photo
from workbench.formats.limits import check_unpacked

Place = tuple[str, ...]
"""A path below the top folder, in parts."""

Files = Mapping[Place, PhotoFile]

_TABLE_SUFFIXES = ".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".jsonl", ".parquet", ".csv.gz"
_MOST_TABLES = 10
_SIGNATURE_BYTES = 16


def is_photo_collection(path: Path) -> bool:
    """A folder, or a zip file unless it has no photos, and so may hold a table."""
    is_zip = path.suffix.lower() == ".zip"
    return path.is_dir() or (is_zip and any(_is_photo(file) for _, file in _in_archive(path)))


def find_photos(root: Path) -> tuple[Files, Files]:
    """The photos at any depth, in an order that is the same everywhere, and the other files.
    Hidden files are neither."""
    found = dict(_in_folder(root, (), set()) if root.is_dir() else _in_archive(root))
    photos, others = dict[Place, PhotoFile](), dict[Place, PhotoFile]()
    for place, file in sorted(found.items()):
        (photos if _is_photo(file) else others)[place] = file
    return photos, others


def tables_among(files: Files) -> Files:
    """Those nearest to the top. A competition's sample submission has made-up labels."""
    named = [place for place in files if place[-1].lower().endswith(_TABLE_SUFFIXES)]
    places = sorted((place for place in named if "submission" not in place[-1].lower()), key=len)
    return {place: files[place] for place in places[:_MOST_TABLES]}


def file_at(path: Path) -> PhotoFile:
    return PhotoFile(str(path), functools.partial(_read_file, path))


def _in_folder(
    folder: Path, above: Place, visiting: set[Path]
) -> Iterator[tuple[Place, PhotoFile]]:
    if (real := folder.resolve()) in visiting:  # a link to a folder above
        return
    for entry in list(os.scandir(folder)):
        if not is_hidden(entry.name):
            if entry.is_dir():
                yield from _in_folder(Path(entry), (*above, entry.name), visiting | {real})
            elif entry.is_file() or not Path(entry).exists():  # a broken link is reported
                yield (*above, entry.name), file_at(Path(entry))


def _in_archive(path: Path) -> Iterator[tuple[Place, PhotoFile]]:
    """Members are read where they are, so nothing is written anywhere."""
    with blaming(path), parsing("zip file"):
        archive = zipfile.ZipFile(path)
    for place, member in visible_members(archive).items():
        read = functools.partial(_read_member, archive, member)
        yield place, PhotoFile(f"{path}/{member.filename}", read)


def _read_file(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, size: int) -> bytes:
    check_unpacked(member.file_size, member.compress_size)
    with parsing("member of a zip file"), archive.open(member) as file:
        return file.read(member.file_size if size < 0 else size)


def _is_photo(file: PhotoFile) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return has_photo_suffix(file.name) or starts_like_photo(file.read(_SIGNATURE_BYTES))
    return False

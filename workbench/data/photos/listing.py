"""Finding the photos in a folder or a zip file, and their classes."""

import contextlib
import functools
import os
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from workbench.data.notes import left_out, some
from workbench.data.photos.files import PhotoFile
from workbench.formats.damage import blaming, parsing
from workbench.formats.images import has_photo_suffix, starts_like_photo
from workbench.formats.limits import check_unpacked

Place = tuple[str, ...]
"""A path below the top folder, in parts."""

_TRAINING_FOLDERS = "train", "training"
_VALIDATION_FOLDERS = "val", "valid", "validation", "dev", "test", "testing"  # the first counts
_SYSTEM_FILES = "__macosx", "thumbs.db", "desktop.ini", "@eadir"
_SIGNATURE_BYTES = 16


@dataclass(frozen=True)
class Tree:
    """Photos by class folder. `is_held` marks those under the tree's own validation folder."""

    files: list[PhotoFile]
    classes: list[str]
    is_held: list[bool]
    notes: list[str]


def find_photos(root: Path) -> tuple[dict[Place, PhotoFile], list[str]]:
    """The photos at any depth, in an order that is the same everywhere, and the other files'
    names. Hidden files are neither."""
    found = dict(_in_folder(root, (), set()) if root.is_dir() else _in_archive(root))
    photos, strays = {}, []
    for place, file in sorted(found.items()):
        if has_photo_suffix(file.name) or _starts_like_photo(file):
            photos[place] = file
        else:
            strays.append("/".join(place))
    return photos, strays


def read_tree(root: Path) -> Tree:
    photos, strays = find_photos(root)
    if not photos:
        raise FileNotFoundError(f"{root} holds no photos, no IDX files and no CIFAR files")
    photos = _without_wrappers(photos)
    notes = [f"Files that are no photos: {some(strays)}."] if strays else []
    tops = {place[0].lower() for place in photos if len(place) > 2}
    training = next((name for name in _TRAINING_FOLDERS if name in tops), None)
    held = next((name for name in _VALIDATION_FOLDERS if name in tops), None) if training else None
    depth = 0 if training is None else 1
    tree = Tree([], [], [], notes)
    outside = []
    for place, file in photos.items():
        if len(place) < depth + 2 or (training and place[0].lower() not in (training, held)):
            outside.append("/".join(place))
        else:
            tree.files.append(file)
            tree.classes.append(place[depth])
            tree.is_held.append(place[0].lower() == held)
    if not tree.files:
        raise ValueError(f"{root} has photos, but not in one folder for each class")
    if outside:
        notes.append(left_out("photos outside the class folders that are used", outside))
    return tree


def file_at(path: Path) -> PhotoFile:
    return PhotoFile(str(path), functools.partial(_read_file, path))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FILES


def _in_folder(
    folder: Path, above: Place, visiting: set[Path]
) -> Iterator[tuple[Place, PhotoFile]]:
    if (real := folder.resolve()) in visiting:  # a link to a folder above
        return
    for entry in list(os.scandir(folder)):
        if not _is_hidden(entry.name):
            if entry.is_dir():
                yield from _in_folder(Path(entry), (*above, entry.name), visiting | {real})
            elif entry.is_file() or not Path(entry).exists():  # a broken link is reported
                yield (*above, entry.name), file_at(Path(entry))


def _in_archive(path: Path) -> Iterator[tuple[Place, PhotoFile]]:
    """Members are read where they are, so nothing is written anywhere."""
    with blaming(path), parsing("zip file"):
        archive = zipfile.ZipFile(path)
    for member in archive.infolist():
        place = tuple(part for part in member.filename.replace("\\", "/").split("/") if part != ".")
        if place and place[-1] and not any(map(_is_hidden, place)):
            read = functools.partial(_read_member, archive, member)
            yield place, PhotoFile(f"{path}/{member.filename}", read)


def _read_file(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, size: int) -> bytes:
    check_unpacked(member.file_size, member.compress_size)
    with parsing("member of a zip file"), archive.open(member) as file:
        return file.read(member.file_size if size < 0 else size)


def _starts_like_photo(file: PhotoFile) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return starts_like_photo(file.read(_SIGNATURE_BYTES))
    return False


def _without_wrappers(photos: Mapping[Place, PhotoFile]) -> dict[Place, PhotoFile]:
    """Archives tend to wrap everything in one more folder."""
    while len({place[0] for place in photos}) == 1 and any(len(place) > 2 for place in photos):
        photos = {place[1:]: file for place, file in photos.items()}
    return dict(photos)

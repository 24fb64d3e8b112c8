"""A dataset from a folder or a zip file of photos."""

import unicodedata
from pathlib import Path

import numpy as np

from workbench.base.notes import Caution, some
from workbench.data.dataset import Dataset, Split
from workbench.data.options import Options, PhotoOptions
from workbench.data.photos.checking import for_each, intact
from workbench.data.photos.files import FileAlbum, PhotoFile
from workbench.data.photos.geometry import Geometry, usual_shape
from workbench.data.photos.photos import Photos
from workbench.data.sources.photos.class_folders import by_folders
from workbench.data.sources.photos.labelling import Labelling
from workbench.data.sources.photos.listing import Files, find_photos, tables_among
from workbench.data.sources.photos.split_names import role_of
from workbench.formats.damage import blaming
from workbench.formats.images import starts_like_heic


def read_photos(root: Path, options: Options) -> Dataset:
    found = read_labelling(root, options)
    classes, labels = numbered_classes(found)
    album = FileAlbum(list(map(_unless_heic, found.files)) if options.skips_heic else found.files)
    photos = Photos.of(album, options.wanted or geometry_for(album, options.photos))
    is_intact, notes = intact(photos, options.skip_damaged, options.progress)
    is_held, everything = np.array(found.is_held), Split(photos, labels)
    train, val = (everything._take(is_intact & part) for part in (~is_held, is_held))
    if not train:
        raise ValueError(f"{root} has no training photo that can be read")
    columns, notes = {found.column: "label"} if found.column else {}, [*found.notes, *notes]
    return Dataset(
        root.name, train, val or None, classes, tuple(notes), columns, _label_type=found.label_type
    )


def read_labelling(root: Path, options: Options) -> Labelling:
    photos, strays = find_photos(root)
    if not photos:
        has_texts = any(place[-1].lower().endswith(".txt") for place in strays)
        advice = '. For its texts, give task="text" or task="language"' * has_texts
        raise FileNotFoundError(f"{root} holds no photos, no IDX files and no CIFAR files{advice}")
    found = by_folders(photos, options.dialect.as_is)
    if _are_splits(found):
        names = sorted(set(found.labels))
        found.notes.append(Caution(f"Check the classes {names}: they sound like splits."))
    if strays:
        found.notes.insert(0, f"Files that are not photos: {some(list(map('/'.join, strays)))}.")
    wants_table = options.table.label is not None or not options.dialect.as_is
    if wants_table and (tables := tables_among(strays)):
        with blaming(root):
            found = _with_tables(found, photos, tables, options)
    if not found.files:
        problems = "".join(f"\n{note}" for note in found.notes if note.startswith("Check"))
        raise ValueError(
            f"{root} has photos, but not in one folder for each class, and no table of their "
            f"names and labels{problems}"
        )
    return found


def numbered_classes(found: Labelling) -> tuple[list[str], np.ndarray]:
    """Sorted, numbers by their value. Targets have no classes, and stay as they are."""
    if isinstance(found.labels[0], float):
        return [], np.array(found.labels, np.float32)
    names = [unicodedata.normalize("NFC", name) for name in found.labels]  # macOS splits accents
    are_numbers = all(name.isascii() and name.isdecimal() for name in names)
    classes = sorted(set(names), key=lambda name: (int(name) if are_numbers else 0, name))
    places = {name: place for place, name in enumerate(classes)}
    return classes, np.array([places[name] for name in names])


def _with_tables(in_folders: Labelling, photos: Files, files: Files, options: Options) -> Labelling:
    """A table gives the labels where the folders give none, or where `label` asks for it."""
    from workbench.data.sources.photos.label_tables import LabelTables

    classes, tables = set(in_folders.labels), LabelTables(photos, files, options)
    has_classes = len(classes) > 1 and not _are_splits(in_folders)
    if options.table.label is not None and not tables.names:
        raise ValueError(f"label needs a table of the photos' names. {'; '.join(tables.problems)}")
    if tables.names and (options.table.label is not None or not has_classes):
        return tables.labelling()
    if not has_classes:
        in_folders.notes += [Caution(f"Check {problem}.") for problem in tables.problems]
    elif tables.names and not tables.have_column_of(classes):
        in_folders.notes.append(
            Caution(
                f"Check {tables.names[0]}: it lists these photos, but the folders give the "
                "classes. For one of its columns, give label=."
            )
        )
    return in_folders


def _are_splits(found: Labelling) -> bool:
    classes = set(found.labels)
    return len(classes) > 1 and all(map(role_of, classes))


def _unless_heic(file: PhotoFile) -> PhotoFile:
    """One that reads as empty, and so is skipped as damaged."""
    return file._replace(read=lambda _: b"") if starts_like_heic(file.read(16)) else file


def geometry_for(album: FileAlbum, chosen: PhotoOptions) -> Geometry:
    shape = chosen.shape or usual_shape(filter(None, for_each(album.shape, len(album))))
    return Geometry(shape, chosen.resize, chosen.interpolation or "bilinear")

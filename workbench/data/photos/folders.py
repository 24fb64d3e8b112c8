"""A dataset from a tree with one folder of photos for each class."""

import unicodedata
from pathlib import Path

import numpy as np

from workbench.data.dataset import Dataset, Split
from workbench.data.options import Options, PhotoOptions
from workbench.data.photos.checking import for_each, intact
from workbench.data.photos.files import FileAlbum
from workbench.data.photos.geometry import Geometry, usual_shape
from workbench.data.photos.listing import Tree, read_tree
from workbench.data.photos.photos import Photos


def read_photos(root: Path, options: Options) -> Dataset:
    tree = read_tree(root)
    classes, labels = numbered_classes(tree)
    album = FileAlbum(tree.files)
    photos = Photos.of(album, options.wanted or _geometry(album, options.photos))
    is_intact, notes = intact(photos, options.skip_damaged, options.progress)
    is_held, everything = np.array(tree.is_held), Split(photos, labels)
    train, val = (everything._take(is_intact & part) for part in (~is_held, is_held))
    if not train:
        raise ValueError(f"{root} has no training photo that can be read")
    return Dataset(root.name, train, val or None, classes, (*tree.notes, *notes))


def numbered_classes(tree: Tree) -> tuple[list[str], np.ndarray]:
    """Sorted, numbers by their value."""
    names = [unicodedata.normalize("NFC", name) for name in tree.classes]  # macOS splits accents
    are_numbers = all(name.isascii() and name.isdecimal() for name in names)
    classes = sorted(set(names), key=lambda name: (int(name) if are_numbers else 0, name))
    places = {name: place for place, name in enumerate(classes)}
    return classes, np.array([places[name] for name in names])


def _geometry(album: FileAlbum, chosen: PhotoOptions) -> Geometry:
    shape = chosen.shape or usual_shape(filter(None, for_each(album.shape, len(album))))
    return Geometry(shape, chosen.resize, chosen.interpolation or "bilinear")

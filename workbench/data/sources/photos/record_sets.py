"""A dataset from a `.rec` file, with the `.idx`, `.lst` and class names beside it."""

from pathlib import Path

from workbench.base.notes import Caution
from workbench.data.dataset import Dataset
from workbench.data.options import Options
from workbench.data.photos.checking import intact
from workbench.data.photos.geometry import USUAL_SIDE, Geometry, usual_shape
from workbench.data.photos.photos import Photos
from workbench.data.photos.records import scan
from workbench.data.preprocess.arrays import from_arrays
from workbench.formats.damage import blaming
from workbench.formats.text import read_names

SUFFIXES = ".rec", ".idx", ".lst"
CLASSES_SUFFIX = ".classes.txt"


def read_records(path: Path, options: Options) -> Dataset:
    """Given as its `.idx`, only the indexed records count; as its `.lst`, that has the labels."""
    kind, chosen = path.suffix.lower(), options.photos
    records = path if kind == ".rec" else path.with_suffix(".rec")
    if not records.is_file():
        raise FileNotFoundError(f"{path} only describes the photos in {records}, which is missing")
    album, labels = scan(
        records, path if kind == ".idx" else None, path if kind == ".lst" else None
    )
    shape, resize = chosen.shape or usual_shape(album.sampled_shapes), chosen.resize
    notes = list(album.notes)
    if any(min(found[1:]) > min(shape[1:]) for found in album.sampled_shapes) and not resize:
        if chosen.shape is None:
            resize = USUAL_SIDE
        else:
            notes += ["Larger records are cropped, not shrunk, as in MXNet; resize shrinks them."]
    photos = Photos.of(album, Geometry(shape, resize, chosen.interpolation or "bilinear"))
    if options.skip_damaged:
        is_intact, skipped = intact(photos, True, options.progress)
        photos, labels, notes = photos.subset(is_intact), labels[is_intact], notes + skipped
    names = path.with_suffix(CLASSES_SUFFIX)
    classes = read_names(names) if names.is_file() and not options.regression else None
    regression = False if classes else options.regression
    if regression is None and labels.ndim > 1:
        regression = True
        notes.append(
            Caution(
                f"Check the labels: each record has {labels.shape[1]}, which are taken for numbers "
                "to predict. For classes, give a .lst file with one label each."
            )
        )
    with blaming(path):
        return from_arrays(path.name, photos, labels, classes or None, regression, notes)

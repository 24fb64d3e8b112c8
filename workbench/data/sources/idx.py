"""A folder of IDX files, named as MNIST's are."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from workbench.data.dataset import Dataset
from workbench.data.preprocess.arrays import from_arrays
from workbench.data.preprocess.conforming import validated_on
from workbench.formats.damage import blaming
from workbench.formats.idx import read_idx

_IDX_NAME = re.compile(r"[^.].*(ubyte|idx\d?)(\.gz)?")
_VALIDATION_NAME = re.compile(r"t10k|(?<![a-z])(test|val)")


def holds_idx(folder: Path) -> bool:
    return bool(_idx_files(folder))


def read_folder(folder: Path, classes: Sequence[str] | None = None) -> Dataset:
    """Files with "t10k", "test" or "val" in their names are the validation split."""
    files = _idx_files(folder)
    held_out = [path for path in files if _VALIDATION_NAME.search(path.name.lower())]
    training = [path for path in files if path not in held_out]
    data = _read_split(folder, training or held_out, classes)
    if not (training and held_out):
        return data
    val = _read_split(folder, held_out, classes)
    try:
        return validated_on(data, val)
    except ValueError as error:
        raise ValueError(f"The validation files in {folder} do not match: {error}") from None


def read_pair(image_file: Path, label_file: Path) -> tuple[np.ndarray, np.ndarray]:
    images, labels = read_idx(image_file), read_idx(label_file)
    if images.ndim < 2 or labels.ndim != 1 or len(images) != len(labels):
        raise ValueError(
            f"{image_file} has shape {images.shape} and {label_file} has shape {labels.shape}, "
            "so they are not images with one label each"
        )
    return images, labels


def _idx_files(folder: Path) -> list[Path]:
    named = (path for path in sorted(folder.iterdir()) if _IDX_NAME.fullmatch(path.name.lower()))
    return [path for path in named if path.is_file() and not path.with_suffix(".rec").exists()]


def _read_split(folder: Path, files: list[Path], classes: Sequence[str] | None) -> Dataset:
    images, labels = read_pair(_only(folder, files, "image"), _only(folder, files, "label"))
    with blaming(folder):
        return from_arrays(folder.name, images, labels, classes, regression=False)


def _only(folder: Path, files: list[Path], word: str) -> Path:
    """The one file with `word` in its name. Of a file and its gzip, the plain one is read."""
    matches = [path for path in files if word in path.name.lower()]
    matches = [p for p in matches if p.suffix.lower() != ".gz" or p.with_suffix("") not in matches]
    if not matches:
        beside = f" to go with {files[0].name}" if files else ""
        raise FileNotFoundError(
            f"{folder} has no IDX {word} file{beside}. Expected names such as "
            "train-images-idx3-ubyte and train-labels-idx1-ubyte, plain or .gz"
        )
    if len(matches) > 1:
        names = ", ".join(path.name for path in matches)
        raise ValueError(f"{folder} has several {word} files for one split: {names}")
    return matches[0]

"""CIFAR-10 and CIFAR-100, from their binary versions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from workbench.data.dataset import Dataset
from workbench.data.preprocess.arrays import from_arrays
from workbench.data.preprocess.conforming import validated_on
from workbench.formats.cifar import read_cifar
from workbench.formats.damage import blaming
from workbench.formats.text import read_names

_TRAINING, _TEST = re.compile(r"(data_batch_\d+|train)\.bin"), re.compile(r"test(_batch)?\.bin")
_CLASS_FILES = "batches.meta.txt", "fine_label_names.txt"


def holds_cifar(folder: Path) -> bool:
    if (folder / "data_batch_1").is_file() and not _files(folder, _TRAINING):
        raise ValueError(
            f"{folder} is CIFAR's Python version, whose pickles are never loaded. "
            "Download its binary version"
        )
    return bool(_files(folder, _TRAINING) or _files(folder, _TEST))


def read_cifar_files(path: Path) -> Dataset:
    """One file, or a folder whose test file is the validation split."""
    if path.is_file():
        return _read_split([path])
    training, test = _files(path, _TRAINING), _files(path, _TEST)
    data = replace(_read_split(training or test), name=path.name)
    return validated_on(data, _read_split(test)) if training and test else data


def _files(folder: Path, pattern: re.Pattern[str]) -> list[Path]:
    return sorted(path for path in folder.iterdir() if pattern.fullmatch(path.name.lower()))


def _read_split(files: Sequence[Path]) -> Dataset:
    images, labels = map(np.concatenate, zip(*map(read_cifar, files), strict=True))
    lists = (files[0].with_name(name) for name in _CLASS_FILES)
    classes = next((read_names(path) for path in lists if path.is_file()), None)
    with blaming(files[0].parent if len(files) > 1 else files[0]):
        return from_arrays(files[0].name, images, labels, classes, regression=False)

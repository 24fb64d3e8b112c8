"""Datasets whose samples are an (H, W, C) image of bytes and its label."""

import os
import tarfile
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from workbench.backend.devices import cpu
from workbench.base.files import PathLike
from workbench.base.notes import left_out, warn_of
from workbench.compat.blocks.dataset import RecordFileDataset
from workbench.compat.training.image.files import imdecode, imread
from workbench.data.sources import public
from workbench.data.sources.download import download
from workbench.data.sources.idx import read_pair
from workbench.eager.creation import array
from workbench.formats.archives import is_hidden
from workbench.formats.cifar import decode_cifar
from workbench.formats.damage import blaming, parsing
from workbench.formats.records import unpack
from workbench.gluon.data import Dataset

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "MNIST",
    "FashionMNIST",
    "ImageFolderDataset",
    "ImageRecordDataset",
]

Transform = Callable[[Any, Any], Any] | None

_CIFAR_MIRRORS = ("https://www.cs.toronto.edu/~kriz/",)
_SUFFIXES = ".jpg", ".jpeg", ".png"


class _InMemory(Dataset):
    """Programs reach into `_data` and `_label`, so those have MXNet's names."""

    _name: str

    def __init__(self, images: np.ndarray, labels: np.ndarray, transform: Transform) -> None:
        self._data, self._label = array(images, cpu(), np.uint8), labels.astype(np.int32)
        self._transform = transform

    def __getitem__(self, index: Any) -> Any:
        return _sample(self._data[index], self._label[index], self._transform)

    def __len__(self) -> int:
        return len(self._label)

    def _folder(self, root: PathLike | None) -> Path:
        usual = Path(os.environ.get("MXNET_HOME", "~/.mxnet"), "datasets", self._name)
        return Path(usual if root is None else root).expanduser()


class MNIST(_InMemory):
    """LeCun, Cortes and Burges's 70,000 handwritten digits, as (28, 28, 1) bytes.

    Args:
        root: A folder with its IDX files, by default MXNet's `~/.mxnet/datasets/mnist`. If they
            are not there, they are downloaded once into the workbench's own cache.
        train: Whether it holds the training images, or else the test images.
        transform: Gets each image with its label, and returns the sample.
    """

    _name = "mnist"
    _mirrors, _checksums = public.MNIST_MIRRORS, public.MNIST_FILES

    def __init__(
        self, root: PathLike | None = None, train: bool = True, transform: Transform = None
    ) -> None:
        split = "train" if train else "t10k"
        names = f"{split}-images-idx3-ubyte", f"{split}-labels-idx1-ubyte"
        files = _present(self._folder(root), names, ".gz") or _present(self._folder(root), names)
        if not files:
            files = _present(
                download(self._name, self._mirrors, self._checksums, None), names, ".gz"
            )
        images, labels = read_pair(*files)
        super().__init__(images[..., None], labels, transform)


class FashionMNIST(MNIST):
    """Zalando's 70,000 pictures of clothes, as (28, 28, 1) bytes.

    Args:
        root: A folder with its IDX files, by default MXNet's `~/.mxnet/datasets/fashion-mnist`. If
            they are not there, they are downloaded once into the workbench's own cache.
        train: Whether it holds the training images, or else the test images.
        transform: Gets each image with its label, and returns the sample.
    """

    _name = "fashion-mnist"
    _mirrors, _checksums = public.FASHION_MIRRORS, public.FASHION_FILES


class CIFAR10(_InMemory):
    """Krizhevsky's 60,000 photos in 10 classes, as (32, 32, 3) bytes.

    Args:
        root: A folder with its `.bin` files or their archive, by default MXNet's
            `~/.mxnet/datasets/cifar10`. If they are not there, they are downloaded once into the
            workbench's own cache.
        train: Whether it holds the training images, or else the test images.
        transform: Gets each image with its label, and returns the sample.
    """

    _name, _label_column = "cifar10", 0
    _archive, _checksum = "cifar-10-binary.tar.gz", "md5:c32a1d4ab5d03f1284b67883e8d87530"
    _unpacked = "cifar-10-batches-bin"
    _training: Sequence[str] = tuple(f"data_batch_{number}.bin" for number in range(1, 6))
    _test = "test_batch.bin"

    def __init__(
        self, root: PathLike | None = None, train: bool = True, transform: Transform = None
    ) -> None:
        contents = self._contents(self._folder(root), self._training if train else [self._test])
        parts = [decode_cifar(content, name) for name, content in contents]
        images, labels = map(np.concatenate, zip(*parts, strict=True))
        super().__init__(images.transpose(0, 2, 3, 1), labels[:, self._label_column], transform)

    def _contents(self, folder: Path, names: Sequence[str]) -> list[tuple[object, bytes]]:
        if files := _present(folder, names) or _present(folder / self._unpacked, names):
            return [(file, file.read_bytes()) for file in files]
        if not (folder / self._archive).is_file():
            folder = download(self._name, _CIFAR_MIRRORS, {self._archive: self._checksum}, None)
        path, found = folder / self._archive, {}
        with blaming(path), parsing("archive"), tarfile.open(path) as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if name in names and (file := archive.extractfile(member)):
                    found[name] = file.read()
        if missing := [name for name in names if name not in found]:
            raise ValueError(f"{path} has no {missing[0]}")
        return [(f"{name} in {path}", found[name]) for name in names]


class CIFAR100(CIFAR10):
    """Krizhevsky's 60,000 photos in 100 classes, or 20 groups of them, as (32, 32, 3) bytes.

    Args:
        root: As for `CIFAR10`, and by default `~/.mxnet/datasets/cifar100`.
        fine_label: Whether the labels are the classes, and not their groups.
        train: Whether it holds the training images, or else the test images.
        transform: Gets each image with its label, and returns the sample.
    """

    _name = "cifar100"
    _archive, _checksum = "cifar-100-binary.tar.gz", "md5:03b5dce01913d631647c71ecec9e9cb8"
    _unpacked, _training, _test = "cifar-100-binary", ("train.bin",), "test.bin"

    def __init__(
        self,
        root: PathLike | None = None,
        fine_label: bool = False,
        train: bool = True,
        transform: Transform = None,
    ) -> None:
        self._label_column = int(fine_label)
        super().__init__(root, train, transform)


class ImageFolderDataset(Dataset):
    """JPEG and PNG files, with a folder for each class. `synsets` has the classes' names in order,
    and `items` has each file with its label. Hidden files and folders do not count.

    Args:
        root: The folder that holds the classes' folders.
        flag: 1 gives three channels, and 0 one grey channel.
        transform: Gets each image with its label, and returns the sample.
    """

    def __init__(self, root: PathLike, flag: int = 1, transform: Transform = None) -> None:
        self._flag, self._transform = flag, transform
        entries = _visible(Path(root).expanduser())
        classes = [entry for entry in entries if entry.is_dir()]
        self.synsets = [folder.name for folder in classes]
        self.items: list[tuple[str, int]] = []
        others = [str(entry) for entry in entries if not entry.is_dir()]
        for label, folder in enumerate(classes):
            for file in _visible(folder):
                if file.suffix.lower() in _SUFFIXES:
                    self.items.append((str(file), label))
                else:
                    others.append(str(file))
        if others:
            warn_of([left_out("files that are no JPEG or PNG in a class's folder", others)])

    def __getitem__(self, index: int) -> Any:
        file, label = self.items[index]
        return _sample(imread(file, self._flag), label, self._transform)

    def __len__(self) -> int:
        return len(self.items)


class ImageRecordDataset(RecordFileDataset):
    """The images in a `.rec` file.

    Args:
        filename: The file, which needs its `.idx` file beside it.
        flag: 1 gives three channels, and 0 one grey channel.
        transform: Gets each image with its label, and returns the sample.
    """

    def __init__(self, filename: PathLike, flag: int = 1, transform: Transform = None) -> None:
        super().__init__(filename)
        self._flag, self._transform = flag, transform

    def __getitem__(self, index: int) -> Any:
        with blaming(f"Record {index} of {self.filename}"):
            header, content = unpack(super().__getitem__(index))
            image = imdecode(content, self._flag)
        return _sample(image, header.label, self._transform)


def _sample(image: Any, label: Any, transform: Transform) -> Any:
    return (image, label) if transform is None else transform(image, label)


def _present(folder: Path, names: Sequence[str], suffix: str = "") -> list[Path]:
    """All of those files, or else none."""
    files = [folder / (name + suffix) for name in names]
    return files if all(file.is_file() for file in files) else []


def _visible(folder: Path) -> list[Path]:
    entries = (entry for entry in folder.iterdir() if not is_hidden(entry.name))
    return sorted(entries, key=lambda entry: entry.name)  # Windows's paths would ignore the case

"""The datasets that load by name."""

import lzma
from pathlib import Path

import numpy as np

from workbench.base.registry import Registry
from workbench.data.batches import Progress
from workbench.data.corpus import as_corpus
from workbench.data.dataset import Dataset, Split
from workbench.data.sources import plane
from workbench.data.sources.download import download
from workbench.data.sources.idx import read_folder
from workbench.data.sources.shapes import drawn_shapes

_BUNDLED = Path(__file__).parents[1]

DATASETS: Registry[Dataset] = Registry("dataset")

FASHION_CLASSES = (
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
)

MNIST_MIRRORS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
)
FASHION_MIRRORS = (
    "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
    "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
)

# The checksums are the ones that the datasets' authors publish.
MNIST_FILES = {
    "train-images-idx3-ubyte.gz": "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "md5:d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "md5:9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "md5:ec29112dd5afa0611ce80d1b7f02629c",
}
FASHION_FILES = {
    "train-images-idx3-ubyte.gz": "md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d",
    "train-labels-idx1-ubyte.gz": "md5:25c81989df183df01b3e8a0aad5dffbe",
    "t10k-images-idx3-ubyte.gz": "md5:bef4ecab320f06d8554ea6380940ec79",
    "t10k-labels-idx1-ubyte.gz": "md5:bb300cfdad3c16e7a12a480ee83cd310",
}


@DATASETS.named("fashion-sample")
def fashion_sample(progress: Progress | None, /) -> Dataset:
    """12,000 of Zalando's Fashion-MNIST pictures. Bundled, so there is no download."""
    return read_folder(_BUNDLED / "fashion-sample", FASHION_CLASSES)


@DATASETS.named("fashion-mnist")
def fashion_mnist(progress: Progress | None, /) -> Dataset:
    """All 70,000 of Zalando's Fashion-MNIST pictures. Downloads 31 MB once."""
    folder = download("fashion-mnist", FASHION_MIRRORS, FASHION_FILES, progress)
    return read_folder(folder, FASHION_CLASSES)


@DATASETS.named("mnist-sample")
def mnist_sample(progress: Progress | None, /) -> Dataset:
    """5,000 of LeCun, Cortes and Burges's handwritten digits. Bundled, so there is no download."""
    return read_folder(_BUNDLED / "mnist-sample")


@DATASETS.named("mnist")
def mnist(progress: Progress | None, /) -> Dataset:
    """LeCun, Cortes and Burges's 70,000 handwritten digits. Downloads 12 MB once."""
    return read_folder(download("mnist", MNIST_MIRRORS, MNIST_FILES, progress))


@DATASETS.named("positive-sum")
def positive_sum(progress: Progress | None, /) -> Dataset:
    """Generated rows of ten normal numbers, in class 1 where their sum is positive."""
    # The legacy generator, because its numbers are the same in every NumPy version.
    x = np.random.RandomState(0).normal(size=(1100, 10)).astype(np.float32)
    y = x.sum(axis=1) > 0
    train, val = Split(x[:1000], y[:1000]), Split(x[1000:], y[1000:])
    return Dataset("", train, val, ["0", "1"], _label_type="int")


@DATASETS.named("spirals")
def spirals(progress: Progress | None, /) -> Dataset:
    """Generated points on three spiral arms, which no straight line can part."""
    return plane.scattered(plane.spiral_arms, classes=3, noise=0.04)


@DATASETS.named("moons")
def moons(progress: Progress | None, /) -> Dataset:
    """Generated points on two half moons that reach into each other."""
    return plane.scattered(plane.half_moons, classes=2, noise=0.1)


@DATASETS.named("circles")
def circles(progress: Progress | None, /) -> Dataset:
    """Generated points on a ring within a ring."""
    return plane.scattered(plane.rings, classes=2, noise=0.1)


@DATASETS.named("shapes")
def shapes(progress: Progress | None, /) -> Dataset:
    """Generated pictures of circles, squares and triangles, with masks for segmentation."""
    return drawn_shapes()


@DATASETS.named("shakespeare")
def shakespeare(progress: Progress | None, /) -> Dataset:
    """1.1 million characters of his plays, for a language model. Bundled."""
    packed = (_BUNDLED / "shakespeare" / "plays.txt.xz").read_bytes()
    return as_corpus("", lzma.decompress(packed).decode())

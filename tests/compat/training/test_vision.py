import tarfile
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support.photos import write_tree
from support.runs import blobs, write_idx_folder
from workbench.gluon.data import vision
from workbench.gluon.data.vision import transforms


@pytest.mark.parametrize("is_compressed", [False, True])
def test_mnist_is_found_in_mxnets_folder(monkeypatch, is_compressed):
    monkeypatch.setenv("MXNET_HOME", "home")
    (folder := Path("home/datasets/fashion-mnist")).mkdir(parents=True)
    write_idx_folder(folder, compress=is_compressed)
    (x, y), (images, labels) = blobs(200), vision.FashionMNIST()[:200]
    np.testing.assert_array_equal(images, x[..., None])
    np.testing.assert_array_equal(labels, y)
    assert (images.dtype, labels.dtype) == (np.uint8, np.int32)
    assert vision.MNIST(folder, transform=lambda image, label: label + 1)[3] == y[3] + 1


@pytest.mark.parametrize("kind", [vision.MNIST, vision.CIFAR10])
def test_missing_files_are_downloaded(kind, monkeypatch):
    monkeypatch.setattr("workbench.data.sources.download.cache_folder", Path)
    with pytest.raises(OSError, match=r"Could not download .*no-network:/+(mnist|cifar10)/"):
        kind("nowhere")


def test_cifar_is_read_from_its_files_or_their_archive():
    records = np.random.default_rng(0).integers(20, size=(4, 3074), dtype=np.uint8)
    records.tofile("test.bin")
    Path("packed").mkdir()
    with tarfile.open("packed/cifar-100-binary.tar.gz", "w:gz") as archive:
        archive.add("test.bin", "cifar-100-binary/test.bin")
    for root, column in ((".", 0), ("packed", 1)):
        image, label = vision.CIFAR100(root, fine_label=column, train=False)[2]
        np.testing.assert_array_equal(image.asnumpy().transpose(2, 0, 1).ravel(), records[2, 2:])
        assert label == records[2, column]
    with pytest.raises(ValueError, match=r"has no train\.bin"):
        vision.CIFAR100("packed")


def test_a_run_trains_on_a_folder_through_random_transforms():
    root = write_tree()
    (root / ".ipynb_checkpoints").mkdir()
    (root / "red/notes.txt").touch()
    with pytest.warns(UserWarning, match=r"notes\.txt"):
        photos = vision.ImageFolderDataset(root)
    assert (photos.synsets, len(photos)) == (["blue", "red"], 20)
    steps = [
        *(transforms.RandomResizedCrop(8), transforms.RandomFlipLeftRight()),
        *(transforms.RandomFlipTopBottom(), transforms.RandomColorJitter(0.1, 0.1, 0.1, 0.02)),
        *(transforms.RandomBrightness(0.1), transforms.RandomContrast(0.1)),
        *(transforms.RandomSaturation(0.1), transforms.RandomHue(0.02)),
        *(transforms.RandomLighting(0.1), transforms.ToTensor()),
        transforms.RandomRotation((-10, 10), rotate_with_proba=0.5),
    ]
    loader = wb.gluon.data.DataLoader(photos.transform_first(transforms.Compose(steps)), 10, True)
    assert wb.Run("linear", loader, epochs=3, lr=0.05).fit().history[-1]["train_accuracy"] == 1

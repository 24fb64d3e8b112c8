"""`mx.image`, and Gluon's datasets and transforms for images."""

import contextlib
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np

from golden.scripts import png

PIXELS = np.random.RandomState(0).randint(256, size=(9, 12, 3)).astype(np.uint8)


def _image(mx, dtype="float32"):
    return mx.nd.array(PIXELS, dtype=dtype)


@contextlib.contextmanager
def _fixed_draws(mx):
    """In both libraries, each random number lies 70% of the way through its range."""
    draws = SimpleNamespace(
        permutation=range,
        random=lambda: 0.7,
        uniform=lambda low, high: low + 0.7 * (high - low),
        normal=lambda mean, spread, size: np.full(size, 0.7 * spread),
        integers=lambda high, endpoint: (0.7 * high).astype(int),
    )
    if mx.__name__ == "mxnet":
        own = {"random": draws.random, "uniform": draws.uniform}
        with (
            mock.patch.multiple("random", **own, randint=lambda _, high: int(0.7 * high)),
            mock.patch("numpy.random.normal", draws.normal),
        ):
            yield
    else:
        from workbench.backend.randomness import drawing_from

        with drawing_from(draws):
            yield


def image_geometry(mx):
    image, floats, octets = mx.image, _image(mx), _image(mx, "uint8")
    found = {f"bytes {w}": image.imresize(octets, w, h) for w, h in ((5, 4), (17, 11), (6, 13))}
    found |= {f"floats {how}": image.resize_short(floats, 5, how) for how in (0, 1, 2, 3, 4, 9)}
    found |= {
        f"border {n}": image.copyMakeBorder(octets[:3, :3], 1, 2, 0, 2, n, 9) for n in range(5)
    }
    found |= {
        "colour": image.copyMakeBorder(octets[:2, :2], 1, 0, 1, 0, values=(4, 5)),
        "bgr": image.imdecode(png(PIXELS[:2]), to_rgb=False),
        "fixed": image.fixed_crop(floats, 1, 2, 6, 4, (3, 3)),
        "centre": image.center_crop(octets, (5, 4))[0],
        "enlarged": image.center_crop(floats, (4, 11), 1)[0],
    }
    planes = floats[:4, :6].transpose((2, 0, 1))
    for zoom in ({}, {"zoom_in": True}, {"zoom_out": True}):
        found[f"turned {zoom}"] = image.imrotate(planes, -35, **zoom)
    found["batch"] = image.imrotate(planes.expand_dims(1), mx.nd.array([10, 100, 200]))
    return {name: array.asnumpy() for name, array in found.items()}


def image_augmenters(mx):
    image, transforms = mx.image, mx.gluon.data.vision.transforms
    steps = {
        "crop": [image.RandomCropAug((5, 4)), image.HorizontalFlipAug(0.8)],
        "sized": [image.RandomSizedCropAug((4, 3), (0.1, 0.5), (0.5, 2))],
        "forced": [image.ForceResizeAug((3, 4)), image.HorizontalFlipAug(0.6)],
        "contrast": image.CreateAugmenter((3, 4, 3), contrast=0.5, mean=True, std=True),
        "saturation": image.CreateAugmenter((3, 4, 3), resize=6, saturation=0.5, hue=0.3),
        "light": image.CreateAugmenter((3, 4, 3), brightness=0.3, pca_noise=0.2),
        "grey": image.CreateAugmenter((3, 4, 3), rand_gray=0.9),
        "tensor": [
            transforms.CenterCrop(4),
            transforms.ToTensor(),
            transforms.Normalize((0.1, 0.2, 0.3), 2),
            transforms.Rotate(20),
        ],
        "resized": [
            transforms.Compose(
                [transforms.Resize(6, True), transforms.CropResize(1, 2, 4, 3, (3, 2), 1)]
            )
        ],
        "random": [transforms.RandomResizedCrop((3, 4)), transforms.Cast("float64")],
    }
    with _fixed_draws(mx):
        return {name: image.SequentialAug(own)(_image(mx)).asnumpy() for name, own in steps.items()}


def image_sources(mx):
    writer, lines = mx.recordio.MXIndexedRecordIO("all.idx", "all.rec", "w"), []
    for number in range(5):
        file = Path("tree", "ba"[number % 2], f"{number}.png")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(png(PIXELS[number:][:4, : 3 + number]))
        writer.write_idx(number, mx.recordio.pack((0, number, number, 0), file.read_bytes()))
        lines.append(f"{number}\t{number / 2}\t7\t{file.relative_to('tree').as_posix()}\n")
    writer.close()
    Path("all.lst").write_text("".join(lines), encoding="utf-8")
    records, found = {"path_imgrec": "all.rec", "path_imgidx": "all.idx"}, {}
    for name, source in {
        "records": records,
        "part": records | {"num_parts": 2, "part_index": 0},
        "relabelled": records | {"path_imglist": "all.lst", "label_width": 2},
        "list": {"path_imglist": "all.lst", "path_root": "tree", "label_width": 2},
        "given": {"imglist": [[3, "a/1.png"], [4, "b/0.png"], [5, "a/3.png"]], "path_root": "tree"},
    }.items():
        batches = list(mx.image.ImageIter(2, (3, 2, 2), **source))
        found[f"{name} pads"] = np.array([batch.pad for batch in batches])
        for part in ("data", "label"):
            found[f"{name} {part}"] = np.stack([getattr(b, part)[0].asnumpy() for b in batches])
    vision = mx.gluon.data.vision
    for dataset in (vision.ImageFolderDataset("tree"), vision.ImageRecordDataset("all.rec")):
        samples = [dataset[number] for number in range(len(dataset))]
        found[type(dataset).__name__] = np.array(
            [[y, *x.shape, x.asnumpy().sum()] for x, y in samples], float
        )
    return found


def mean_image(mx):
    image_sources(mx)
    options = {"path_imgrec": "all.rec", "data_shape": (3, 2, 2), "batch_size": 5}
    mx.io.ImageRecordIter(**options, mean_img="mean.bin")
    batch = mx.io.ImageRecordIter(**options, mean_img="mean.bin").next()
    return {"mean": mx.nd.load("mean.bin")["mean_img"].asnumpy(), "data": batch.data[0].asnumpy()}


SCRIPTS = [image_geometry, image_augmenters, image_sources, mean_image]

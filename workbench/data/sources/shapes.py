"""Generated pictures of shapes, with a mask of each pixel's class."""

import numpy as np

from workbench.data.dataset import Dataset, Split

CLASSES = "background", "circle", "square", "triangle"

_TRAINING, _VALIDATION, _SIDE = 2000, 400, 32
_SMALLEST, _LARGEST, _NOISE = 4, 7, 20  # half a shape's width in pixels, and levels


def drawn_shapes() -> Dataset:
    """Colours are random, so only its outline tells a shape. Whole numbers and the legacy
    generator give the same pictures on every machine."""
    generator, count = np.random.RandomState(0), _TRAINING + _VALIDATION
    images = generator.randint(_NOISE, 80, (count, 3, 1, 1)) + np.zeros((_SIDE, _SIDE), np.int16)
    masks = np.zeros((count, _SIDE, _SIDE), np.uint8)
    down, across = np.ogrid[:_SIDE, :_SIDE]
    for chance in (1, 0.7, 0.4):  # of a first, a second and a third shape
        kinds, sizes = (
            generator.randint(low, high + 1, (count, 1, 1))
            for low, high in ((1, 3), (_SMALLEST, _LARGEST))
        )
        top, left = generator.randint(_LARGEST, _SIDE - _LARGEST, (2, count, 1, 1))
        y, x = down - top, abs(across - left)
        outlines = (
            y**2 + x**2 <= sizes**2 + sizes,
            np.maximum(abs(y), x) < sizes,
            (2 * x <= y + sizes) & (y <= sizes),
        )
        is_inside = np.choose(kinds - 1, outlines) & (generator.rand(count, 1, 1) < chance)
        colours = generator.randint(100, 256 - _NOISE, (count, 3, 1, 1))
        images, masks = (
            np.where(is_inside[:, None], colours, images),
            np.where(is_inside, kinds, masks),
        )
    x = (images + generator.randint(-_NOISE, _NOISE + 1, images.shape)).astype(np.uint8)
    y = masks.astype(np.uint8)
    train, val = (Split(x[rows], y[rows]) for rows in (slice(_TRAINING), slice(_TRAINING, None)))
    return Dataset("", train, val, list(CLASSES), _task="segmentation")

"""Arrays as pictures."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from workbench_widgets.markup.nodes import Node, h


def is_picture(shape: Sequence[int]) -> bool:
    return len(shape) == 3 and shape[0] in (1, 3)


def as_pixels(image: np.ndarray) -> np.ndarray:
    """From (C, H, W) to (H, W, 3) bytes. Other numbers are stretched over the whole range."""
    if image.dtype != np.uint8:
        image = np.nan_to_num(image.astype(np.float64), posinf=0, neginf=0)
        image = (255 * (image - image.min()) / (np.ptp(image) or 1)).astype(np.uint8)
    return np.broadcast_to(image.transpose(1, 2, 0), (*image.shape[1:], 3))


def signed_pixels(values: np.ndarray) -> np.ndarray:
    """(H, W) as blue below 0 and orange above, on white."""
    values = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)[..., None]
    colours = np.where(values > 0, (214, 96, 0), (20, 100, 200))
    return np.asarray(255 + (colours - 255) * abs(values) / (abs(values).max() or 1), np.uint8)


def source(pixels: np.ndarray, largest: tuple[int, int]) -> str:
    picture = Image.fromarray(np.ascontiguousarray(pixels))
    picture.thumbnail(largest)
    picture.save(png := io.BytesIO(), "PNG")
    return png_source(png.getvalue())


def png_source(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def picture(pixels: np.ndarray, words: str, largest: tuple[int, int] = (96, 96)) -> Node:
    return h("img", alt=words, title=words, src=source(pixels, largest))

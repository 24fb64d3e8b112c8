"""Arrays as pictures."""

import base64
import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from workbench_widgets.markup.nodes import Node, h


def is_picture(shape: Sequence[int]) -> bool:
    return len(shape) == 3 and shape[0] in (1, 3)


def as_pixels(image: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    """From (C, H, W) to (H, W, 3) bytes. Other numbers are stretched over the whole range, or as
    those of `like` would be. Channels that are no colours are averaged."""
    like = image if like is None else like
    own = _finite(like)
    low, extent = (0, 255) if like.dtype == np.uint8 else (own.min(), np.ptp(own) or 1)
    values = _finite(image) if len(image) == 3 else _finite(image).mean(axis=0, keepdims=True)
    levels = (255 * (values - low) / extent).clip(0, 255).astype(np.uint8)
    return np.broadcast_to(levels.transpose(1, 2, 0), (*image.shape[1:], 3))


def signed_pixels(values: np.ndarray) -> np.ndarray:
    """(H, W) as blue below 0 and orange above, on white."""
    values = _finite(values)[..., None]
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


def side_by_side(panes: Mapping[str, np.ndarray], caption: str) -> Node:
    """Pixels by what they show, of one sample."""
    drawn = (picture(pixels, f"{what}: {caption}", (192, 192)) for what, pixels in panes.items())
    return h("figure", h("div", drawn), h("figcaption", caption, title=caption))


def comparisons(figures: Sequence[Node], panes: int) -> Node:
    """Of `side_by_side`. A lone one is large."""
    look = ".wb-lone" * (len(figures) == 1)
    return h(f"div.wb-gallery.wb-compared{look}", figures, style=f"--wb-panes: {panes}")


def _finite(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)

"""A few samples as small pictures, for a notebook."""

import io
from collections.abc import Sequence

import numpy as np

from workbench.base import html

_SIDE = 72


def thumbnails(images: np.ndarray, captions: Sequence[str]) -> html.Html:
    """`images` is (count, 1 or 3, height, width). Unless they are bytes, they are stretched from
    black to white."""
    if images.dtype != np.uint8:
        values = np.nan_to_num(images.astype(np.float64), posinf=0, neginf=0)
        images = np.uint8(255 * (values - values.min()) / (np.ptp(values) or 1))  # type: ignore[assignment]
    look = f"display: inline-block; vertical-align: top; width: {_SIDE + 8}px; font-size: 11px"
    figures = (
        html.tag("div", _picture(pixels, caption), html.tag("div", caption), style=look)
        for pixels, caption in zip(images, captions, strict=True)
    )
    return html.tag("div", *figures, style="margin: 4px 0; overflow-wrap: anywhere")


def _picture(pixels: np.ndarray, caption: str) -> html.Html:
    from PIL import Image

    picture = Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0))
    picture.thumbnail((_SIDE, _SIDE))
    picture.save(png := io.BytesIO(), "PNG")
    return html.image(png.getvalue(), "png", caption, f"width: {_SIDE}px; margin: 0")

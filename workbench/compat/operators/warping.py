"""Moving an image's pixels, and comparing it with another that has moved.

A grid is (N, 2, H, W). It says at which x and y each new pixel is read, from -1 at the first pixel
to 1 at the last.
"""

from collections.abc import Iterator
from itertools import product
from typing import Literal

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.backend.reference.patches import patches_of, sum_patches
from workbench.backend.window import Window
from workbench.base.settings import check_range
from workbench.compat.operators.interpolation import Points
from workbench.compat.operators.routine import Routine, check_sides, constant
from workbench.ops.operator import defines
from workbench.ops.windows import fitted_size, image_size, per_axis


@defines("GridGenerator")
class GridGenerator(Routine):
    """Makes the grid that `BilinearSampler` takes.

    Args:
        data: For "affine", a 2×3 matrix for each image, as (N, 6). For "warp", the flow in
            pixels across and down, as (N, 2, H, W).
        transform_type: "affine" or "warp".
        target_shape: The grid's (height, width), for "affine".
    """

    transform_type: Literal["affine", "warp"]
    target_shape: Shape = (0, 0)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        if self.transform_type == "warp":
            check_sides("the flow", data, "batch", 2, "height", "width")
            return {"output": data}
        check_sides("the matrices", data, "batch", 6)
        return {"output": (data[0], 2, *per_axis("target_shape", self.target_shape, 2, 1, False))}

    def forward(self, data: Array) -> Array:
        if self.transform_type == "warp":
            return (data + constant(np.indices(data.shape[2:])[::-1], data)) / _half_sides(data) - 1
        return (data.reshape(-1, 3) @ self._plain(data)).reshape(-1, 2, *self.target_shape)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        if self.transform_type == "warp":
            return d_out / _half_sides(data)
        return (d_out.reshape(2 * len(data), -1) @ self._plain(data).T).reshape(-1, 6)

    def _plain(self, like: Array) -> Array:
        """The x, y and 1 of each pixel that stays where it is."""
        x, y = np.meshgrid(*(np.linspace(-1, 1, side) for side in self.target_shape[::-1]))
        return constant([x.ravel(), y.ravel(), np.ones(x.size)], like)


@defines("BilinearSampler")
class BilinearSampler(Routine):
    """Reads images at the points of a grid. Beyond their edges are zeros.

    Args:
        data: Images as (N, C, H, W).
        grid: The x and y of each new pixel, from -1 to 1, as (N, 2, height, width).
    """

    _inputs = "data", "grid"

    def shapes(self, data: Shape, grid: Shape) -> dict[str, Shape]:
        image_size(data)
        check_sides("grid", grid, data[0], 2, "height", "width")
        return {"output": (*data[:2], *grid[2:])}

    def forward(self, data: Array, grid: Array) -> Array:
        return np.moveaxis(self._points(data, grid).values(), -1, 1)

    def backward(self, d_out: Array, out: Array, data: Array, grid: Array) -> list[Array]:
        points, d_values = self._points(data, grid), np.moveaxis(d_out, 1, -1)
        d_grid = np.stack(points.position_gradients(d_values)[::-1], axis=1) * _half_sides(data)
        return [np.moveaxis(points.image_gradient(d_values), -1, 1), d_grid]

    def _points(self, data: Array, grid: Array) -> Points:
        x, y = ((grid + 1) * _half_sides(data)).swapaxes(0, 1)
        images = library_of(data).arange(len(data)).reshape(-1, 1, 1)
        return Points(np.moveaxis(data, 1, -1), images, y, x)


@defines("SpatialTransformer")
class SpatialTransformer(Routine):
    """Scales, turns and shifts each image by a matrix of its own, which can be learnt.

    Args:
        data: Images as (N, C, H, W).
        loc: As (N, 6), the 2×3 matrices that take a new pixel's (x, y, 1) to where it is read.
            Both run from -1 to 1.
        target_shape: The new (height, width).
        transform_type: It must be "affine".
        sampler_type: It must be "bilinear".

    Examples:
        >>> image, mirror = wb.nd.array([[[[1, 2, 3]]]]), wb.nd.array([[-1, 0, 0, 0, 1, 0]])
        >>> wb.nd.SpatialTransformer(image, mirror, (1, 3)).asnumpy().tolist()
        [[[[3.0, 2.0, 1.0]]]]
    """

    _inputs = "data", "loc"

    target_shape: Shape = (0, 0)
    transform_type: Literal["affine"] = "affine"
    sampler_type: Literal["bilinear"] = "bilinear"

    def shapes(self, data: Shape, loc: Shape) -> dict[str, Shape]:
        check_sides("loc", loc, data[0], 6)
        return BilinearSampler().shapes(data, self._generator().shapes(loc)["output"])

    def forward(self, data: Array, loc: Array) -> Array:
        return BilinearSampler().forward(data, self._generator().forward(loc))

    def backward(self, d_out: Array, out: Array, data: Array, loc: Array) -> list[Array]:
        grid = self._generator().forward(loc)
        d_data, d_grid = BilinearSampler().backward(d_out, out, data, grid)
        return [d_data, self._generator().backward(d_grid, grid, loc)]

    def _generator(self) -> GridGenerator:
        return GridGenerator(transform_type="affine", target_shape=self.target_shape)


@defines("Correlation")
class Correlation(Routine):
    """Compares each patch of one image with those nearby in another, as FlowNet does.

    The output has a channel for each displacement, with the mean over a patch and its channels.

    Args:
        data1: Images as (N, C, H, W).
        data2: Images of the same shape.
        kernel_size: The side of a patch, which is odd.
        max_displacement: How far apart two patches may be along each axis.
        stride1: The distance between the patches of `data1`.
        stride2: The distance between the displacements.
        pad_size: The zeros on each side of both images.
        is_multiply: Whether to take products, rather than absolute differences.
    """

    _inputs = "data1", "data2"

    kernel_size: int = 1
    max_displacement: int = 1
    stride1: int = 1
    stride2: int = 1
    pad_size: int = 0
    is_multiply: bool = True

    def __post_init__(self) -> None:
        for name in ("kernel_size", "stride1", "stride2"):
            check_range(name, getattr(self, name), at_least=1)
        for name in ("max_displacement", "pad_size"):
            check_range(name, getattr(self, name), at_least=0)
        if self.kernel_size % 2 == 0:
            raise ValueError(f"kernel_size must be odd, not {self.kernel_size}")

    def shapes(self, data1: Shape, data2: Shape) -> dict[str, Shape]:
        reach = self.kernel_size + 2 * self.max_displacement
        size = fitted_size(
            Window((reach,) * 2, (self.stride1,) * 2, (self.pad_size,) * 2), data1, 2
        )
        return {"data2": data1, "output": (data1[0], len(self._shifts()) ** 2, *size)}

    def forward(self, data1: Array, data2: Array) -> Array:
        compared = (
            (first * second if self.is_multiply else abs(first - second)).mean(axis=1)
            for first, second in self._pairs(self._padded(data1), self._padded(data2))
        )
        return patches_of(np.stack(list(compared), axis=1), self._patch()).mean(axis=(4, 5))

    def backward(self, d_out: Array, out: Array, data1: Array, data2: Array) -> list[Array]:
        padded = [self._padded(data1), self._padded(data2)]
        gradients, side = [np.zeros_like(images) for images in padded], self.kernel_size
        size = (length - 2 * self.max_displacement for length in padded[0].shape[2:])
        d_compared = library_of(out).empty((*out.shape[:2], *size), out.dtype)
        shares = d_out[..., None, None] / (side**2 * data1.shape[1])
        sum_patches(d_compared, np.broadcast_to(shares, (*out.shape, side, side)), self._patch())
        views = zip(self._pairs(*padded), self._pairs(*gradients), strict=True)
        for shift, ((first, second), (d_first, d_second)) in enumerate(views):
            d_terms = d_compared[:, shift, None]
            signed = None if self.is_multiply else np.where(first >= second, d_terms, -d_terms)
            d_first += d_terms * second if signed is None else signed
            d_second += d_terms * first if signed is None else -signed
        border = Window((1, 1), pad=(self.pad_size,) * 2)
        return [border.interior(gradient, data1.shape) for gradient in gradients]

    def _patch(self) -> Window:
        return Window((self.kernel_size,) * 2, (self.stride1,) * 2)

    def _shifts(self) -> range:
        furthest = self.max_displacement // self.stride2 * self.stride2
        return range(-furthest, furthest + 1, self.stride2)

    def _padded(self, images: Array) -> Array:
        return np.pad(images, [(0, 0)] * 2 + [(self.pad_size,) * 2] * 2)

    def _pairs(self, first: Array, second: Array) -> Iterator[tuple[Array, Array]]:
        """Views of the middle of the first images, and of the second under each displacement."""
        margin, (height, width) = self.max_displacement, first.shape[2:]

        def middle(images: Array, y: int, x: int) -> Array:
            return images[..., margin + y : height - margin + y, margin + x : width - margin + x]

        for y, x in product(self._shifts(), repeat=2):
            yield middle(first, 0, 0), middle(second, y, x)


def _half_sides(images: Array) -> Array:
    """The pixels from the middle to the edge, across and down, as they broadcast with a grid."""
    return constant([[[(side - 1) / 2]] for side in images.shape[:1:-1]], images)

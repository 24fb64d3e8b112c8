"""Pooling each region of interest into a grid of bins. The regions themselves get no gradient."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from itertools import product

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.settings import check_range
from workbench.compat.operators.interpolation import Points, linear_weights, mean_weights
from workbench.compat.operators.routine import Routine, check_sides
from workbench.ops.operator import defines
from workbench.ops.windows import image_size, per_axis


class RegionPooling(Routine):
    """Its `rois` have a row for each region, which starts with the number of its image."""

    _on_host = True
    _inputs = "data", "rois"

    def _regions(self, data: Array, rois: Array) -> Iterator[tuple[int, int]]:
        """The numbers of each region and of its image. Rows with a negative one are padding."""
        if not (np.isfinite(rois).all() and rois[:, 0].max(initial=0) < len(data)):
            raise ValueError(
                f"{self.op_name} needs finite rois, each starting with the number of one of the "
                f"{len(data)} images"
            )
        return ((region, int(image)) for region, image in enumerate(rois[:, 0]) if image >= 0)


@defines("ROIPooling")
class ROIPooling(RegionPooling):
    """The maximum in each bin of each region, as (regions, C, *pooled_size). Empty bins give 0.

    Args:
        data: Feature maps as (N, C, H, W).
        rois: Rows of (image, left, top, right, bottom), which include the last row and column.
        pooled_size: The number of bins, down and across.
        spatial_scale: What turns the regions' coordinates into those of the feature map.

    Examples:
        >>> maps, rois = wb.nd.arange(16).reshape(1, 1, 4, 4), wb.nd.array([[0, 0, 0, 3, 3]])
        >>> wb.nd.ROIPooling(maps, rois, (2, 2), 1.0).asnumpy().tolist()
        [[[[5.0, 7.0], [13.0, 15.0]]]]
    """

    pooled_size: Shape
    spatial_scale: float

    def shapes(self, data: Shape, rois: Shape) -> dict[str, Shape]:
        return {"output": _pooled_shape(data, rois, self.pooled_size)}

    def forward(self, data: Array, rois: Array) -> Array:
        out = np.zeros((len(rois), *self.pooled_size, data.shape[1]), data.dtype)
        pixels = np.ascontiguousarray(np.moveaxis(data, 1, -1))
        for place, window in self._bins(data, rois):
            out[place] = pixels[window].max(axis=(0, 1))
        return np.moveaxis(out, -1, 1)

    def backward(self, d_out: Array, out: Array, data: Array, rois: Array) -> list[Array]:
        pixels = np.ascontiguousarray(np.moveaxis(data, 1, -1))
        d_pixels, d_bins = np.zeros_like(pixels), np.moveaxis(d_out, 1, -1)
        channels = np.arange(data.shape[1])
        for place, window in self._bins(data, rois):
            best = pixels[window].reshape(-1, len(channels)).argmax(axis=0)
            rows, columns = np.divmod(best, pixels[window].shape[1])
            d_pixels[window][rows, columns, channels] += d_bins[place]
        return [np.moveaxis(d_pixels, -1, 1), None]

    def _bins(self, data: Array, rois: Array) -> Iterator[tuple[Shape, tuple[int, slice, slice]]]:
        for region, image in self._regions(data, rois):
            left, top, right, bottom = rounded(rois[region, 1:] * self.spatial_scale)
            rows = self._spans(top, bottom, self.pooled_size[0], data.shape[2])
            columns = self._spans(left, right, self.pooled_size[1], data.shape[3])
            for (i, down), (j, across) in product(rows, columns):
                yield (region, i, j), (image, down, across)

    @staticmethod
    def _spans(first: Array, last: Array, bins: int, size: int) -> list[tuple[int, slice]]:
        """Those of the bins on one axis that hold any pixels."""
        edges = np.arange(bins + 1, dtype=first.dtype) * (np.maximum(last - first + 1, 1) / bins)
        starts, ends = (
            (first + whole).clip(0, size).astype(int).tolist()
            for whole in (np.floor(edges[:-1]), np.ceil(edges[1:]))
        )
        return [(i, slice(starts[i], ends[i])) for i in range(bins) if starts[i] < ends[i]]


class _Averaging(RegionPooling):
    """Each bin is a weighted sum of rows and of columns. If the channels are position-sensitive,
    each output channel has a grid of them, from which a bin reads only the one at its own place."""

    @abstractmethod
    def _grids(self) -> tuple[Shape, Shape]:
        """The sides of the grid of bins, and of that of an output channel's inputs."""

    @abstractmethod
    def _weights(self, start: Array, end: Array, bins: int, size: int) -> np.ndarray:
        """A (bins, size) matrix for one axis, from a region's coordinates on it."""

    def shapes(self, data: Shape, rois: Shape) -> dict[str, Shape]:
        bins, groups = self._grids()
        count, channels, *_ = _pooled_shape(data, rois, bins)
        if channels % math.prod(groups):
            raise ValueError(f"the channels of {data} do not form grids of {groups}")
        return {"output": (count, channels // math.prod(groups), *bins)}

    def forward(self, data: Array, rois: Array) -> Array:
        out = np.zeros(self.shapes(data.shape, rois.shape)["output"], data.dtype)
        maps = self._grouped(data)
        for bins, pixels, down, across in self._parts(data, rois):
            out[bins] = down @ maps[pixels] @ across.T
        return out

    def backward(self, d_out: Array, out: Array, data: Array, rois: Array) -> list[Array]:
        d_maps = self._grouped(np.zeros(data.shape, d_out.dtype))
        for bins, pixels, down, across in self._parts(data, rois):
            d_maps[pixels] += down.T @ d_out[bins] @ across
        return [d_maps.reshape(data.shape), None]

    def _grouped(self, data: Array) -> Array:
        return data.reshape(len(data), -1, *self._grids()[1], *data.shape[2:])

    def _parts(self, data: Array, rois: Array) -> Iterator[tuple[Array, ...]]:
        """For each region and place in the grid of inputs: its bins, its pixels, their weights."""
        for region, image in self._regions(data, rois):
            left, top, right, bottom = rois[region, 1:]
            axes = map(
                self._axis_parts, (top, left), (bottom, right), *self._grids(), data.shape[2:]
            )
            for (i, high, rows, down), (j, wide, columns, across) in product(*axes):
                yield (region, ..., high, wide), (image, ..., i, j, rows, columns), down, across

    def _axis_parts(
        self, start: Array, end: Array, bins: int, groups: int, size: int
    ) -> Iterator[tuple[int, slice, slice, Array]]:
        weights = self._weights(start, end, bins, size).astype(start.dtype)
        for group in range(groups):
            own = slice(math.ceil(group * bins / groups), math.ceil((group + 1) * bins / groups))
            if len(used := np.flatnonzero(weights[own].any(axis=0))):
                pixels = slice(used[0], used[-1] + 1)
                yield group, own, pixels, weights[own, pixels]


@defines("_contrib_ROIAlign")
class ROIAlign(_Averaging):
    """The mean of bilinear samples in each bin of each region, as (regions, C, *pooled_size).

    Args:
        data: Feature maps as (N, C, H, W).
        rois: Rows of (image, left, top, right, bottom). A negative image gives zeros.
        pooled_size: The number of bins, down and across.
        spatial_scale: What turns the regions' coordinates into those of the feature map.
        sample_ratio: The samples along each side of a bin. By default, about one for each pixel.
        position_sensitive: Whether each bin has its own channels, so that the output has fewer.
        aligned: Whether a pixel's centre is at 0.5, rather than at 0.
    """

    pooled_size: Shape
    spatial_scale: float
    sample_ratio: int = -1
    position_sensitive: bool = False
    aligned: bool = False

    def _grids(self) -> tuple[Shape, Shape]:
        return self.pooled_size, self.pooled_size if self.position_sensitive else (1, 1)

    def _weights(self, start: Array, end: Array, bins: int, size: int) -> np.ndarray:
        start, end = (side * self.spatial_scale - 0.5 * self.aligned for side in (start, end))
        length = end - start if self.aligned else max(end - start, 1)
        positions = start + _samples(length, bins, self.sample_ratio)
        weights = linear_weights(positions.ravel(), size) * _is_near(positions, size).reshape(-1, 1)
        return np.asarray(weights.reshape(bins, -1, size).mean(axis=1))


@defines("_contrib_PSROIPooling")
class PSROIPooling(_Averaging):
    """Position-sensitive pooling: the mean in each bin of each region, from the bin's own channels.

    Args:
        data: Feature maps with `output_dim` * `group_size`² channels.
        rois: Rows of (image, left, top, right, bottom), which include the last row and column.
        spatial_scale: What turns the regions' coordinates into those of the feature map.
        output_dim: The number of output channels.
        pooled_size: The number of bins along each side.
        group_size: The number of places along each side, by default `pooled_size`.
    """

    spatial_scale: float
    output_dim: int
    pooled_size: int
    group_size: int = 0

    def shapes(self, data: Shape, rois: Shape) -> dict[str, Shape]:
        check_range("group_size", self.group_size, at_least=0)
        check_sides("data", data, "N", self.output_dim * math.prod(self._grids()[1]), "H", "W")
        return super().shapes(data, rois)

    def _grids(self) -> tuple[Shape, Shape]:
        return (self.pooled_size,) * 2, (self.group_size or self.pooled_size,) * 2

    def _weights(self, start: Array, end: Array, bins: int, size: int) -> np.ndarray:
        start, end = rounded(start) * self.spatial_scale, (rounded(end) + 1) * self.spatial_scale
        edges = np.arange(bins + 1, dtype=end.dtype) * (max(end - start, 0.1) / bins) + start
        return mean_weights(np.floor(edges[:-1]), np.ceil(edges[1:]), size)


@defines("_contrib_RROIAlign")
class RotatedROIAlign(RegionPooling):
    """`ROIAlign` for rotated regions.

    Args:
        data: Feature maps as (N, C, H, W).
        rois: Rows of (image, x, y, width, height, degrees), where x and y are the centre.
        pooled_size: The number of bins, down and across.
        spatial_scale: What turns the regions' coordinates into those of the feature map.
        sampling_ratio: The samples along each side of a bin. By default, about one for each pixel.
    """

    pooled_size: Shape
    spatial_scale: float
    sampling_ratio: int = -1

    def shapes(self, data: Shape, rois: Shape) -> dict[str, Shape]:
        return {"output": _pooled_shape(data, rois, self.pooled_size, columns=6)}

    def forward(self, data: Array, rois: Array) -> Array:
        out = np.zeros((len(rois), data.shape[1], *self.pooled_size), data.dtype)
        for region, _, points, shares in self._samples(data, rois):
            out[region] = np.einsum("isjtc,isjt->cij", points.values(), shares)
        return out

    def backward(self, d_out: Array, out: Array, data: Array, rois: Array) -> list[Array]:
        gradient = np.zeros_like(data)
        for region, image, points, shares in self._samples(data, rois):
            d_values = np.einsum("cij,isjt->isjtc", d_out[region], shares)
            gradient[image] += np.moveaxis(points.image_gradient(d_values)[0], -1, 0)
        return [gradient, None]

    def _samples(self, data: Array, rois: Array) -> Iterator[tuple[int, int, Points, Array]]:
        """Each region's points as (bins, samples, bins, samples), and their shares in the means."""
        pixels, (height, width) = np.ascontiguousarray(np.moveaxis(data, 1, -1)), data.shape[2:]
        for region, image in self._regions(data, rois):
            centre_x, centre_y, wide, high = rois[region, 1:5] * self.spatial_scale
            down, across = (
                _samples(length, bins, self.sampling_ratio) - length / 2
                for length, bins in zip((max(high, 1), max(wide, 1)), self.pooled_size, strict=True)
            )
            down, angle = down[..., None, None], math.radians(rois[region, 5])
            x = centre_x + across * math.cos(angle) + down * math.sin(angle)
            y = centre_y + down * math.cos(angle) - across * math.sin(angle)
            points = Points(pixels[image][None], 0, y, x, extends_edges=True)
            counts = _is_near(y, height) & _is_near(x, width)
            yield region, image, points, counts / (y.shape[1] * y.shape[3])


def rounded(values: Array) -> Array:
    """Halves go away from zero."""
    return np.trunc(values + np.sign(values) / 2)


def _pooled_shape(data: Shape, rois: Shape, bins: Shape, columns: int = 5) -> Shape:
    image_size(data)
    check_sides("rois", rois, "regions", columns)
    return rois[0], data[1], *per_axis("pooled_size", bins, 2, 1, optional=False)


def _samples(length: Array, bins: int, ratio: int) -> np.ndarray:
    """Positions that are spread evenly over a length, with a row for each bin."""
    count = ratio if ratio > 0 else max(math.ceil(length / bins), 1)
    return np.asarray((np.arange(bins * count).reshape(bins, count) + 0.5) * length / bins / count)


def _is_near(positions: Array, size: int) -> Array:
    """Samples further out count as 0."""
    return (positions >= -1) & (positions <= size)

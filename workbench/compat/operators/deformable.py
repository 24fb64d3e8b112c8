"""Convolution and pooling that read their inputs at learnt offsets."""

import math
from typing import ClassVar, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.base.settings import check_range
from workbench.compat.operators.interpolation import Points
from workbench.compat.operators.regions import RegionPooling, rounded
from workbench.compat.operators.routine import Routine, check_sides, constant
from workbench.ops.convolution import Convolution
from workbench.ops.operator import Role, defines


@defines("_contrib_DeformableConvolution")
class DeformableConvolution(Routine):
    """A convolution in which each tap of each window is moved by an offset of its own.

    Args:
        data: Images as (N, C, H, W).
        offset: For each deformable group and tap, two channels with its shift down and across.
            The height and width are the output's.
        weight: The filters, as for `Convolution`.
        bias: One number for each filter.
        kernel: The filters' (height, width).
        stride: The distance between windows.
        dilate: The distance between taps.
        pad: The zeros on each side of the images.
        num_filter: The number of output channels.
        num_group: The number of groups of filters, each of which sees its own channels.
        num_deformable_group: The number of groups of channels, each of which has its own offsets.
        no_bias: Whether to do without `bias`.
        layout: It must be "NCHW", if it is given.
    """

    _inputs: ClassVar[tuple[str, ...]] = "data", "offset"

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    num_filter: int
    num_group: int = 1
    num_deformable_group: int = 1
    no_bias: bool = False
    layout: Literal["NCHW"] | None = None

    def __post_init__(self) -> None:
        check_range("num_deformable_group", self.num_deformable_group, at_least=1)
        self._rigid()

    def inputs(self) -> dict[str, Role]:
        own: list[Role] = ["weight"] if self.no_bias else ["weight", "bias"]
        return {**super().inputs(), **{role: role for role in own}}

    def shapes(self, data: Shape, *others: Shape) -> dict[str, Shape]:
        shapes = self._rigid().shapes(data)
        if data[1] % self.num_deformable_group:
            raise ValueError(f"num_deformable_group must divide the channels of {data}")
        taps, size = self.num_deformable_group * math.prod(self.kernel), shapes["output"][2:]
        return shapes | {"offset": (data[0], 2 * taps, *size), "mask": (data[0], taps, *size)}

    def forward(self, data: Array, offset: Array, *others: Array) -> Array:
        points, shares = self._taps(data, offset, *others)
        weight, *bias = others[len(self._inputs) - 2 :]
        out = self._filters(weight) @ self._columns(points.values() * shares)
        out = out.reshape(len(data), -1, *offset.shape[2:])
        return out + bias[0].reshape(-1, 1, 1) if bias else out

    def backward(
        self, d_out: Array, out: Array, data: Array, offset: Array, *others: Array
    ) -> list[Array]:
        points, shares = self._taps(data, offset, *others)
        values, weight = points.values(), others[len(self._inputs) - 2]
        d_rows = d_out.reshape(len(data), self.num_group, -1, values.shape[3])
        d_filters = (d_rows @ self._columns(values * shares).swapaxes(2, 3)).sum(axis=0)
        d_columns = self._filters(weight).swapaxes(1, 2) @ d_rows
        d_taps = np.moveaxis(d_columns.reshape(np.moveaxis(values, -1, 2).shape), 2, -1)
        d_values = d_taps * shares
        gradients = {
            "data": np.moveaxis(points.image_gradient(d_values), -1, 1).reshape(data.shape),
            "offset": np.stack(points.position_gradients(d_values), axis=3).reshape(offset.shape),
            "mask": (d_taps * values).sum(axis=-1).reshape(len(data), -1, *offset.shape[2:]),
            "weight": d_filters.reshape(weight.shape),
            "bias": d_out.sum(axis=(0, 2, 3)),
        }
        return [gradients[name] for name in self.inputs()]

    def _taps(self, data: Array, offset: Array, *others: Array) -> tuple[Points, Array]:
        """The points as (N, deformable groups, taps, windows), and a factor for each."""
        images, image, y, x = self._places(data, offset)
        inside = (y >= 0) & (y < data.shape[2]) & (x >= 0) & (x < data.shape[3])
        return Points(images, image, y, x, extends_edges=True), inside[..., None]

    def _places(self, data: Array, offset: Array) -> tuple[Array, Array, Array, Array]:
        """Each deformable group counts as an image of its own."""
        window, groups = self._rigid().window(), (len(data), self.num_deformable_group)
        taps = np.indices(self.kernel).reshape(2, -1).T * window.dilate
        corners = np.indices(offset.shape[2:]).reshape(2, -1).T * window.stride - window.pad
        moved = offset.reshape(*groups, len(taps), 2, -1) + constant(
            taps[..., None] + corners.T, data
        )
        images = np.moveaxis(data.reshape(math.prod(groups), -1, *data.shape[2:]), 1, -1)
        image = library_of(data).arange(len(images)).reshape(*groups, 1, 1)
        return images, image, moved[..., 0, :], moved[..., 1, :]

    def _columns(self, values: Array) -> Array:
        return np.moveaxis(values, -1, 2).reshape(len(values), self.num_group, -1, values.shape[3])

    def _filters(self, weight: Array) -> Array:
        return weight.reshape(self.num_group, self.num_filter // self.num_group, -1)

    def _rigid(self) -> Convolution:
        shared = "kernel", "stride", "dilate", "pad", "num_filter", "num_group", "no_bias"
        return Convolution(**{name: getattr(self, name) for name in shared}, layout="NCHW")


@defines("_contrib_ModulatedDeformableConvolution")
class ModulatedDeformableConvolution(DeformableConvolution):
    """A `DeformableConvolution` in which each tap also has a factor of its own.

    Args:
        mask: A channel of factors for each deformable group and tap. It follows `offset`.
        im2col_step: How many images MXNet would take at once. It has no effect.
    """

    _inputs = "data", "offset", "mask"

    im2col_step: int = 64

    def _taps(self, data: Array, offset: Array, *others: Array) -> tuple[Points, Array]:
        images, image, y, x = self._places(data, offset)
        return Points(images, image, y, x), others[0].reshape(*y.shape, 1)


@defines("_contrib_DeformablePSROIPooling")
class DeformablePSROIPooling(RegionPooling):
    """`PSROIPooling` in which each part of a region is moved by an offset of its own.

    Args:
        data: Feature maps with `output_dim` * `group_size`² channels.
        rois: Rows of (image, left, top, right, bottom).
        trans: Shifts across and down, as (regions, 2 * classes, `part_size`, `part_size`). Each
            class has an equal share of the output channels.
        spatial_scale: What turns the regions' coordinates into those of the feature map.
        output_dim: The number of output channels.
        group_size: The number of places along each side that have channels of their own.
        pooled_size: The number of bins along each side.
        part_size: The number of parts along each side, by default `pooled_size`.
        sample_per_part: The number of samples along each side of a bin.
        trans_std: What turns the shifts into shares of a region's size.
        no_trans: Whether to do without `trans`.
    """

    spatial_scale: float
    output_dim: int
    group_size: int
    pooled_size: int
    part_size: int = 0
    sample_per_part: int = 1
    trans_std: float = 0.0
    no_trans: bool = False

    def __post_init__(self) -> None:
        for name in ("output_dim", "group_size", "pooled_size", "sample_per_part"):
            check_range(name, getattr(self, name), at_least=1)

    def inputs(self) -> dict[str, Role]:
        return super().inputs() | ({} if self.no_trans else {"trans": "data"})

    def shapes(self, data: Shape, rois: Shape, trans: Shape = ()) -> dict[str, Shape]:
        check_sides("data", data, "N", self.output_dim * self.group_size**2, "H", "W")
        check_sides("rois", rois, "regions", 5)
        if trans:
            check_sides("trans", trans, rois[0], "2 * classes", *[self._parts()] * 2)
            if trans[1] % 2 or self.output_dim % (trans[1] // 2):
                raise ValueError(f"trans of shape {trans} does not fit output_dim")
        return {"output": (rois[0], self.output_dim, self.pooled_size, self.pooled_size)}

    def forward(self, data: Array, rois: Array, trans: Array = None) -> Array:
        points, shares = self._samples(data, rois, trans)
        means = np.einsum("rkisjtc,rkisjt->rkcij", points.values(), shares)
        return means.reshape(len(rois), -1, *means.shape[3:])

    def backward(
        self, d_out: Array, out: Array, data: Array, rois: Array, trans: Array = None
    ) -> list[Array]:
        points, shares = self._samples(data, rois, trans)
        d_means = d_out.reshape(*shares.shape[:2], -1, *d_out.shape[2:])
        d_values = np.einsum("rkcij,rkisjt->rkisjtc", d_means, shares)
        d_data = np.empty(data.shape, d_out.dtype)
        d_maps = self._maps(d_data, shares.shape[1])
        d_maps[...] = points.image_gradient(d_values).reshape(d_maps.shape)
        if trans is None:
            return [d_data, None]
        d_shifts = np.stack(points.position_gradients(d_values)[::-1], axis=2).sum(axis=(4, 6))
        d_shifts *= self.trans_std * self._extents(rois)[1][:, None, :, None, None]
        in_part = np.eye(self._parts())[self._place_of_bins(self._parts())]
        return [d_data, None, (in_part.T @ d_shifts @ in_part).reshape(trans.shape)]

    def _samples(self, data: Array, rois: Array, trans: Array) -> tuple[Points, Array]:
        """Points as (regions, classes, bins, samples, bins, samples), and their shares."""
        bins, count, side = self.pooled_size, self.sample_per_part, self.group_size
        shifts = np.zeros((len(rois), 1, 2, bins, bins), data.dtype)
        if trans is not None:
            part = self._place_of_bins(self._parts())
            shifts = trans[..., part[:, None], part].reshape(len(rois), -1, 2, bins, bins)
        shifts = np.moveaxis(shifts, 2, 0)[..., None, :, None] * self.trans_std
        starts, sizes = (a.T.reshape(2, -1, 1, 1, 1, 1, 1) for a in self._extents(rois))
        steps = np.arange(bins * count, dtype=data.dtype).reshape(bins, count) / (bins * count)
        x, y = np.broadcast_arrays(
            starts[0] + sizes[0] * (shifts[0] + steps),
            starts[1] + sizes[1] * (shifts[1] + steps[..., None, None]),
        )
        image = np.full(len(rois), -1)
        for region, number in self._regions(data, rois):
            image[region] = number
        image, (height, width) = image.reshape(-1, 1, 1, 1, 1, 1), data.shape[2:]
        counts = (image >= 0) & (abs(y + 0.5 - height / 2) <= height / 2)
        counts &= abs(x + 0.5 - width / 2) <= width / 2
        maps, group = self._maps(data, x.shape[1]), self._place_of_bins(side)[:, None]
        classes = np.arange(x.shape[1]).reshape(-1, 1, 1, 1, 1)
        place = image.clip(0), classes, group[..., None, None], group
        images, numbers = (
            maps.reshape(-1, *maps.shape[4:]),
            np.ravel_multi_index(place, maps.shape[:4]),
        )
        shares = counts / counts.sum(axis=(3, 5), keepdims=True).clip(1)
        return Points(images, numbers, y, x, extends_edges=True), shares

    def _maps(self, data: Array, classes: int) -> Array:
        """A view as (N, classes, groups down, groups across, H, W, channels)."""
        groups = self.group_size, self.group_size
        return np.moveaxis(data.reshape(len(data), classes, -1, *groups, *data.shape[2:]), 2, -1)

    def _extents(self, rois: Array) -> tuple[Array, Array]:
        """Each region's left and top, and its width and height."""
        start, last = rounded(rois[:, 1:3]), rounded(rois[:, 3:])
        size = np.maximum((last + 1 - start) * self.spatial_scale, 0.1)
        return start * self.spatial_scale - 0.5, size

    def _parts(self) -> int:
        return self.part_size or self.pooled_size

    def _place_of_bins(self, places: int) -> Array:
        return np.arange(self.pooled_size) * places // self.pooled_size

"""Windows as the columns of a matrix, and back."""

import math

from workbench.backend.arrays import Array, Shape, library_of
from workbench.backend.reference.patches import patches_of, sum_patches
from workbench.backend.window import Window
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.convolution import Convolution
from workbench.ops.operator import defines
from workbench.ops.windows import fitted_size, image_size


class _Columns(ArrayOperator):
    """Each direction is the other's gradient."""

    _takes_integers = False

    kernel: Shape
    stride: Shape
    dilate: Shape
    pad: Shape

    def __post_init__(self) -> None:
        if len(self.kernel) not in (1, 2):
            raise ValueError(f"kernel must be (height, width) or (width,), not {self.kernel}")
        self._window()

    def _window(self) -> Window:
        sides = {name: getattr(self, name) for name in ("kernel", "stride", "dilate", "pad")}
        return Convolution(**sides, num_filter=1).window()

    def _columns_shape(self, images: Shape) -> Shape:
        places = fitted_size(self._window(), images, len(self.kernel))
        return images[0], images[1] * math.prod(self.kernel), math.prod(places)

    def _to_columns(self, images: Array) -> Array:
        planes = images.reshape(*images.shape[:2], *image_size(images.shape, len(self.kernel)))
        by_tap = patches_of(planes, self._window()).transpose(0, 1, 4, 5, 2, 3)
        return by_tap.reshape(self._columns_shape(images.shape))

    def _to_images(self, columns: Array, shape: Shape) -> Array:
        window, size = self._window(), image_size(shape, len(self.kernel))
        by_tap = columns.reshape(*shape[:2], *window.kernel, *window.output_size(size))
        images = library_of(columns).empty((*shape[:2], *size), columns.dtype)
        sum_patches(images, by_tap.transpose(0, 1, 4, 5, 2, 3), window)
        return images.reshape(shape)


@defines("im2col")
class ImageToColumns(_Columns):
    """A column for each place of a sliding window, as (N, C · the window's area, places).

    Args:
        data: (N, C, H, W) images or (N, C, W) sequences.
        kernel: The sides of the window.
        stride: The step along each axis, by default 1.
        dilate: The distance between the window's taps along each, by default 1.
        pad: The zeros to add at both ends of each.
    """

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": self._columns_shape(data)}

    def forward(self, data: Array) -> Array:
        return self._to_columns(data)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return self._to_images(d_out, data.shape)


@defines("col2im")
class ColumnsToImage(_Columns):
    """The transpose of `im2col`: each pixel gets the sum of its copies in the columns.

    Args:
        data: The columns, as `im2col` gives them.
        output_size: The sides of the images or sequences.
        kernel: The sides of the window.
        stride: The step along each axis, by default 1.
        dilate: The distance between the window's taps along each, by default 1.
        pad: The zeros that were added at both ends of each.
    """

    output_size: Shape
    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()

    def shapes(self, data: Shape) -> dict[str, Shape]:
        images = data[0], math.prod(data[1:2]) // math.prod(self.kernel), *self.output_size
        return {"data": self._columns_shape(images), "output": images}

    def forward(self, data: Array) -> Array:
        return self._to_images(data, self.shapes(data.shape)["output"])

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return self._to_columns(d_out)

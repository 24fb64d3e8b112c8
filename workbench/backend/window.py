"""The geometry that convolution and pooling share."""

from dataclasses import dataclass

from workbench.backend.arrays import Array, Shape, library_of


@dataclass(frozen=True)
class Window:
    """A window that slides over the height and width of (N, C, H, W) images. One of three
    sides is for volumes, and reaches a kernel only `in_plane` or `along_depth`."""

    kernel: Shape
    stride: Shape = (1, 1)
    pad: Shape = (0, 0)
    dilate: Shape = (1, 1)
    round_up: bool = False

    @property
    def span(self) -> Shape:
        """The height and width that one window covers."""
        return tuple(d * (k - 1) + 1 for k, d in zip(self.kernel, self.dilate, strict=True))

    def in_plane(self) -> "Window":
        """Without any depth."""
        sides = self.kernel[-2:], self.stride[-2:], self.pad[-2:], self.dilate[-2:]
        return Window(*sides, self.round_up)

    def along_depth(self) -> "Window":
        """For volumes viewed as (N, C, D, H·W)."""
        sides = (self.kernel[0], 1), (self.stride[0], 1), (self.pad[0], 0), (self.dilate[0], 1)
        return Window(*sides, self.round_up)

    def output_size(self, size: Shape) -> Shape:
        return tuple(
            (side + 2 * pad - span + (stride - 1) * self.round_up) // stride + 1
            for side, pad, span, stride in zip(size, self.pad, self.span, self.stride, strict=True)
        )

    def padded_shape(self, shape: Shape) -> Shape:
        """The shape of images with their padding, and with room for a rounded-up last window."""
        size = shape[2:]
        sides = zip(size, self.pad, self.output_size(size), self.stride, self.span, strict=True)
        return *shape[:2], *(max(i + 2 * p, (o - 1) * s + span) for i, p, o, s, span in sides)

    def interior(self, padded: Array, shape: Shape) -> Array:
        """The view of `padded` that holds the real images of `shape`."""
        top, left = self.pad
        return padded[:, :, top : top + shape[2], left : left + shape[3]]

    def patches(self, padded: Array, output_size: Shape) -> Array:
        """A view of every window, as (N, C, OH, OW, KH, KW). Its elements may overlap."""
        image, channel, down, across = padded.strides
        moves = down * self.stride[0], across * self.stride[1]
        taps = down * self.dilate[0], across * self.dilate[1]
        return library_of(padded).lib.stride_tricks.as_strided(
            padded, (*padded.shape[:2], *output_size, *self.kernel), (image, channel, *moves, *taps)
        )

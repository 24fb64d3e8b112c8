"""Two-dimensional convolution. The weight is (filters, C, KH, KW) and is not flipped."""

from workbench.backend.arrays import Array, library_of
from workbench.backend.reference.patches import patches_of, sum_patches
from workbench.backend.window import Window


def forward(out: Array, data: Array, weight: Array, bias: Array | None, window: Window) -> None:
    out[...] = _contract("nchwij,fcij->nfhw", patches_of(data, window), weight)
    if bias is not None:
        out += bias[:, None, None]


def data_gradient(d_data: Array, d_out: Array, weight: Array, window: Window) -> None:
    sum_patches(d_data, _contract("nfhw,fcij->nchwij", d_out, weight), window)


def weight_gradient(d_weight: Array, d_out: Array, data: Array, window: Window) -> None:
    d_weight[...] = _contract("nfhw,nchwij->fcij", d_out, patches_of(data, window))


def bias_gradient(d_bias: Array, d_out: Array) -> None:
    d_bias[...] = d_out.sum(axis=(0, 2, 3))


def _contract(subscripts: str, left: Array, right: Array) -> Array:
    return library_of(left).einsum(subscripts, left, right, optimize=True)

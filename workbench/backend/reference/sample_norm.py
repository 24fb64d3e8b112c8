"""Layer, group and instance normalization, which use the moments of each sample by itself.

`normalized` is the data's x̂ = (x − mean)·inverse_std, as (outer, channels, inner). Gamma and beta
have one value for each channel. The moments are taken along `axis`, which is 1 or 2, and
`inverse_std` has a side of 1 there.
"""

import numpy as np

from workbench.backend.arrays import Array, Shape


def forward(
    out: Array,
    normalized: Array,
    inverse_std: Array,
    data: Array,
    gamma: Array,
    beta: Array,
    eps: float,
    axis: int,
) -> None:
    result, x = np.empty_like(normalized), data.reshape(normalized.shape)
    normalize(result, normalized, inverse_std, x, gamma[:, None], beta[:, None], eps, axis)
    out[...] = result.reshape(out.shape)


def normalize(
    out: Array,
    normalized: Array,
    inverse_std: Array,
    data: Array,
    gamma: Array,
    beta: Array,
    eps: float,
    axis: int,
) -> None:
    """`forward`, for arrays that all broadcast."""
    normalized[...] = data
    normalized -= normalized.mean(axis, keepdims=True)
    inverse_std[...] = ((normalized * normalized).mean(axis, keepdims=True) + eps) ** -0.5
    normalized *= inverse_std
    out[...] = normalized * gamma + beta


def moments(
    mean: Array, std: Array, data: Array, inverse_std: Array, view: Shape, axis: int
) -> None:
    mean[...] = data.reshape(view).mean(axis).reshape(mean.shape)
    std[...] = 1 / inverse_std.reshape(std.shape)


def gamma_gradient(d_gamma: Array, d_out: Array, normalized: Array) -> None:
    d_gamma[...] = (d_out.reshape(normalized.shape) * normalized).sum(axis=(0, 2))


def beta_gradient(d_beta: Array, d_out: Array, normalized: Array) -> None:
    d_beta[...] = d_out.reshape(normalized.shape).sum(axis=(0, 2))


def data_gradient(
    d_data: Array, d_out: Array, normalized: Array, inverse_std: Array, gamma: Array, axis: int
) -> None:
    given = d_out.reshape(normalized.shape), normalized, inverse_std, gamma[:, None]
    d_data[...] = through_moments(*given, axis).reshape(d_data.shape)


def through_moments(
    d_out: Array, normalized: Array, inverse_std: Array, gamma: Array, axis: int
) -> Array:
    """The data's gradient, for arrays that all broadcast."""
    d_normalized = d_out * gamma
    slope = (d_normalized * normalized).mean(axis, keepdims=True)
    level = d_normalized.mean(axis, keepdims=True)
    return (d_normalized - level - slope * normalized) * inverse_std

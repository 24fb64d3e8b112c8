"""Layer, group and instance normalization, which use the moments of each sample by itself.

`normalized` is the data's x̂ = (x − mean)·inverse_std, as (outer, channels, inner). Gamma and beta
have one value for each channel. The moments are taken along `axis`, which is 1 or 2, and
`inverse_std` has a side of 1 there.
"""

from workbench.backend.arrays import Array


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
    normalized[...] = data.reshape(normalized.shape)
    normalized -= normalized.mean(axis, keepdims=True)
    inverse_std[...] = ((normalized * normalized).mean(axis, keepdims=True) + eps) ** -0.5
    normalized *= inverse_std
    result = normalized * gamma[:, None]
    result += beta[:, None]
    out[...] = result.reshape(out.shape)


def gamma_gradient(d_gamma: Array, d_out: Array, normalized: Array) -> None:
    d_gamma[...] = (d_out.reshape(normalized.shape) * normalized).sum(axis=(0, 2))


def beta_gradient(d_beta: Array, d_out: Array, normalized: Array) -> None:
    d_beta[...] = d_out.reshape(normalized.shape).sum(axis=(0, 2))


def data_gradient(
    d_data: Array, d_out: Array, normalized: Array, inverse_std: Array, gamma: Array, axis: int
) -> None:
    result = d_out.reshape(normalized.shape) * gamma[:, None]
    slope = (result * normalized).mean(axis, keepdims=True)
    result -= result.mean(axis, keepdims=True)
    result -= slope * normalized
    result *= inverse_std
    d_data[...] = result.reshape(d_data.shape)

"""Batch normalization. `axis` counts the channels; x̂ is (x − mean)/√(variance + eps)."""

from workbench.backend.arrays import Array


def moments(mean: Array, variance: Array, data: Array, axis: int) -> None:
    """Each channel's mean and biased variance."""
    mean[...] = data.mean(axis=_other_axes(data, axis))
    variance[...] = data.var(axis=_other_axes(data, axis))


def track(running: Array, latest: Array, momentum: float) -> None:
    running[...] = momentum * running + (1 - momentum) * latest


def forward(
    out: Array,
    data: Array,
    mean: Array,
    variance: Array,
    gamma: Array,
    beta: Array,
    eps: float,
    axis: int,
) -> None:
    centre, gain, shift = _along(data, axis, mean, gamma / (variance + eps) ** 0.5, beta)
    out[...] = (data - centre) * gain + shift


def parameter_gradients(
    d_gamma: Array,
    d_beta: Array,
    d_out: Array,
    data: Array,
    mean: Array,
    variance: Array,
    eps: float,
    axis: int,
) -> None:
    (centre,), others = _along(data, axis, mean), _other_axes(data, axis)
    d_gamma[...] = (d_out * (data - centre)).sum(axis=others) / (variance + eps) ** 0.5
    d_beta[...] = d_out.sum(axis=others)


def data_gradient(
    d_data: Array,
    d_out: Array,
    data: Array,
    mean: Array,
    variance: Array,
    gamma: Array,
    d_gamma: Array,
    d_beta: Array,
    share: float,
    eps: float,
    axis: int,
) -> None:
    """`share` is each value's part in the moments: 1/count, or 0 if they are constants."""
    sigma = (variance + eps) ** 0.5
    centre, gain, slope, level = _along(data, axis, mean, gamma / sigma, d_gamma / sigma, d_beta)
    d_data[...] = gain * (d_out - share * (level + slope * (data - centre)))


def _other_axes(data: Array, axis: int) -> tuple[int, ...]:
    return tuple(other for other in range(data.ndim) if other != axis)


def _along(data: Array, axis: int, *vectors: Array) -> list[Array]:
    return [vector.reshape(-1, *[1] * (data.ndim - axis - 1)) for vector in vectors]

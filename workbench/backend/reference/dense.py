"""Fully connected layers. Each sample is flattened; the weight is (outputs, inputs)."""

from workbench.backend.arrays import Array


def forward(out: Array, data: Array, weight: Array, bias: Array | None) -> None:
    product = data.reshape(-1, weight.shape[1]) @ weight.T
    out[...] = (product if bias is None else product + bias).reshape(out.shape)


def data_gradient(d_data: Array, d_out: Array, weight: Array) -> None:
    d_data[...] = (d_out.reshape(-1, len(weight)) @ weight).reshape(d_data.shape)


def weight_gradient(d_weight: Array, d_out: Array, data: Array) -> None:
    outputs, inputs = d_weight.shape
    d_weight[...] = d_out.reshape(-1, outputs).T @ data.reshape(-1, inputs)


def bias_gradient(d_bias: Array, d_out: Array) -> None:
    d_bias[...] = d_out.reshape(-1, len(d_bias)).sum(axis=0)

"""A graph bound for one shape of batch, with an executor for each device's part of it."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.devices import Device, library_for, using
from workbench.backend.launching import overwrite
from workbench.backend.transfers import to_device
from workbench.compat.modules.weights import Weights
from workbench.data.iterators.protocol import DataDesc
from workbench.eager.creation import array, zeros
from workbench.eager.ndarray import NDArray, unwrap
from workbench.graph.dtypes import DTYPE_KEY
from workbench.graph.executor import Executor
from workbench.graph.node import in_order
from workbench.graph.symbol import Symbol, heads_of


class Layout(NamedTuple):
    """What stays the same about a module's graph, whatever the shape of its batches."""

    symbol: Symbol
    devices: Sequence[Device]
    shares: Sequence[float]
    param_names: Sequence[str]
    requests: Mapping[str, str]
    """For each argument, its `grad_req`."""


class ExecutorGroup:
    """Programs reach it as `mod._exec_group`, for `execs`, `param_names`, `param_arrays`,
    `grad_arrays` and `aux_arrays`, which therefore are as in MXNet."""

    def __init__(
        self,
        layout: Layout,
        weights: Weights,
        data: Sequence[DataDesc],
        labels: Sequence[DataDesc],
    ) -> None:
        self.layout, self.weights, self.data, self.labels = layout, weights, data, labels
        self.shapes = [desc.shape for desc in (*data, *labels)]
        self.fed = [desc.name for desc in (*data, *labels)]
        self.param_names = list(layout.param_names)
        self.output_names = layout.symbol.list_outputs()
        self._axes = {desc.name: DataDesc.get_batch_axis(desc.layout) for desc in (*data, *labels)}
        self._output_axes = [
            DataDesc.get_batch_axis(head.node.annotations.get("__layout__"))
            for head in heads_of(layout.symbol)
        ]
        sizes = {
            d.name: d.shape[axis] for d in (*data, *labels) if (axis := self._axes[d.name]) >= 0
        }
        self.batch_size = next(iter(sizes.values()), 1)
        if len(layout.devices) > 1 and len(set(sizes.values())) > 1:
            raise ValueError(f"To be shared among devices, all inputs need one batch size: {sizes}")
        self._parts = _parts(self.batch_size, layout.shares)
        self.execs = [self._bind(number) for number in range(len(layout.devices))]
        self.learned = [n for n in self.param_names if layout.requests[n] != "null"]

    @property
    def param_arrays(self) -> list[list[NDArray]]:
        return self.arguments(self.param_names)

    @property
    def grad_arrays(self) -> list[list[Any]]:
        return self.gradients(self.param_names)

    @property
    def aux_arrays(self) -> list[list[NDArray]]:
        return [[e.aux_dict[name] for e in self.execs] for name in self.execs[0].aux_dict]

    @property
    def outputs(self) -> list[list[NDArray]]:
        return [list(parts) for parts in zip(*(e.outputs for e in self.execs), strict=True)]

    def arguments(self, names: Collection[str]) -> list[list[NDArray]]:
        return [[executor.arg_dict[name] for executor in self.execs] for name in names]

    def gradients(self, names: Collection[str]) -> list[list[Any]]:
        return [[executor.grad_dict[name] for executor in self.execs] for name in names]

    def load(self, arrays: Sequence[Any]) -> None:
        """Give each executor its part of the data and any labels, if the graph uses them."""
        for name, whole in zip(self.fed, arrays, strict=False):
            for number, executor in enumerate(self.execs):
                if (target := executor.arg_dict.get(name)) is not None:
                    overwrite(unwrap(target), self._part(unwrap(whole), self._axes[name], number))

    def backward(self, out_grads: Sequence[NDArray]) -> None:
        if len(self.execs) == 1:
            self.execs[0].backward(out_grads)
            return
        shared = [
            split(gradient, axis, parts)
            for gradient, axis, parts in zip(
                out_grads, self._output_axes, self.outputs, strict=False
            )
        ]
        for number, executor in enumerate(self.execs):
            executor.backward([parts[number] for parts in shared])

    def merged_outputs(self) -> list[NDArray]:
        return list(map(joined, self.outputs, self._output_axes))

    def merged_gradients(self, names: Sequence[str]) -> list[NDArray]:
        return list(map(joined, self.gradients(names), (self._axes[name] for name in names)))

    def labels_by_device(self, names: Sequence[str], labels: Sequence[Any]) -> list[Sequence[Any]]:
        if len(self.execs) == 1:
            return [labels]
        return [
            [
                array(self._part(unwrap(label), self._axes.get(name, 0), number), dtype=label.dtype)
                for name, label in zip(names, labels, strict=False)
            ]
            for number in range(len(self.execs))
        ]

    def _part(self, whole: Array, axis: int, number: int) -> Array:
        if axis < 0 or len(self._parts) == 1:
            return whole
        return whole[(slice(None),) * axis + (self._parts[number],)]

    def _bind(self, number: int) -> Executor:
        symbol, device = self.layout.symbol, self.layout.devices[number]
        names, statistics = symbol.list_arguments(), symbol.list_auxiliary_states()
        fed = [desc for desc in (*self.data, *self.labels) if desc.name in names]
        shapes = {desc.name: self._part_shape(desc, number) for desc in fed}
        declared = {n.name for n in in_order(heads_of(symbol)) if _declares_dtype(n.annotations)}
        dtypes = {desc.name: desc.dtype for desc in fed if desc.name not in declared}
        argument_shapes, _, statistic_shapes = symbol.infer_shape(**shapes)
        argument_types, _, statistic_types = symbol.infer_type(**dtypes)
        arguments, gradients, parameters = {}, {}, set(self.param_names)
        for name, shape, dtype in zip(names, argument_shapes, argument_types, strict=True):
            has_gradient = self.layout.requests[name] != "null"
            if name in parameters:
                arguments[name] = self.weights.value(name, shape, dtype, False)[number]
                gradients[name] = self.weights.gradient(name)[number] if has_gradient else None
            else:
                arguments[name] = zeros(shape, device, dtype)
                gradients[name] = zeros(shape, device, dtype) if has_gradient else None
        states = {
            name: self.weights.value(name, shape, dtype, True)[number]
            for name, shape, dtype in zip(
                statistics, statistic_shapes, statistic_types, strict=True
            )
        }
        return symbol.bind(device, arguments, gradients, self.layout.requests, states)

    def _part_shape(self, desc: DataDesc, number: int) -> Shape:
        whole = np.broadcast_to(False, desc.shape)
        return tuple(self._part(whole, self._axes[desc.name], number).shape)


def joined(parts: Sequence[NDArray], axis: int) -> NDArray:
    """One array on the first part's device. Parts without a batch axis are all alike."""
    if len(parts) == 1 or axis < 0:
        return parts[0]
    home = parts[0].context
    with using(home):
        nearby = [to_device(unwrap(part), home) for part in parts]
        return NDArray(library_for(home).concatenate(nearby, axis), home)


def split(whole: NDArray, axis: int, like: Sequence[NDArray]) -> list[NDArray]:
    """The inverse of `joined`: parts of the sizes of those in `like`."""
    if axis < 0:
        return [whole] * len(like)
    ends = list(itertools.accumulate(part.shape[axis] for part in like))
    if whole.shape[axis] != ends[-1]:
        raise ValueError(f"An array of shape {whole.shape} needs {ends[-1]} along axis {axis}")
    before = (slice(None),) * axis
    return [whole[*before, start:end] for start, end in itertools.pairwise([0, *ends])]


def _declares_dtype(annotations: Mapping[str, str]) -> bool:
    return annotations.get(DTYPE_KEY, "-1") != "-1"


def _parts(batch_size: int, shares: Sequence[float]) -> list[slice]:
    """Each device's share is rounded, and the last takes what is left."""
    sizes = (round(batch_size * share / sum(shares)) for share in shares[:-1])
    bounds = list(itertools.pairwise([0, *itertools.accumulate(sizes), batch_size]))
    if any(start >= end for start, end in bounds):
        raise ValueError(
            f"A batch of {batch_size} is too small to share among {len(shares)} devices"
        )
    return [slice(start, end) for start, end in bounds]

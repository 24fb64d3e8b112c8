"""A module's parameters: on each device for computing, and on the host for its user."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import Device, cpu, using
from workbench.backend.transfers import to_device, to_host, write
from workbench.base.files import PathLike
from workbench.eager import storage
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, unwrap

Arrays = dict[str, NDArray]


class Weights:
    """All shapes of a batch, all buckets and all modules that share them compute on these arrays.

    `values` and `gradients` have one array for each device. `arg_params` and `aux_params` are the
    host's copies, which lag behind while it `is_ahead`.
    """

    def __init__(self, devices: Sequence[Device]) -> None:
        self.devices = devices
        self.values: dict[str, list[NDArray]] = {}
        self.gradients: dict[str, list[NDArray]] = {}
        self.arg_params: Arrays = {}
        self.aux_params: Arrays = {}
        self.is_ahead = False
        self.is_complete = False
        """Once it is, a graph with any further parameter is refused."""

    def value(self, name: str, shape: Shape, dtype: Any, is_statistic: bool) -> list[NDArray]:
        """The arrays of that name, which start as zeros."""
        if name not in self.values:
            if self.is_complete:
                raise ValueError(
                    f"The module that holds the parameters has no {name!r}. Buckets and shared "
                    "modules can only use those of the graph that was bound first."
                )
            self.values[name] = [zeros(shape, device, dtype) for device in self.devices]
            (self.aux_params if is_statistic else self.arg_params)[name] = zeros(
                shape, cpu(), dtype
            )
        if (held := self.values[name][0].shape) != shape:
            raise ValueError(f"These inputs need {name} of shape {shape}, but it has {held}")
        return self.values[name]

    def gradient(self, name: str) -> list[NDArray]:
        if name not in self.gradients:
            self.gradients[name] = [zeros(v.shape, v.context, v.dtype) for v in self.values[name]]
        return self.gradients[name]

    def assign(self, given: Mapping[str, Any]) -> None:
        """Copy arrays to all devices. If any of them does not fit, nothing changes."""
        sources = {name: to_host(unwrap(array)) for name, array in given.items()}
        for name, source in sources.items():
            if source.shape != (shape := self.values[name][0].shape):
                raise ValueError(f"{name} has the shape {shape}, but was given {source.shape}")
        for name, source in sources.items():
            for target in self.values[name]:
                write(unwrap(target), source)
        self.is_ahead = True

    def on_host(self) -> tuple[Arrays, Arrays]:
        """The parameters, and the mean of the devices' statistics."""
        if self.is_ahead:
            for name, target in self.arg_params.items():
                write(unwrap(target), unwrap(self.values[name][0]))
            for name, target in self.aux_params.items():
                copies = [to_host(unwrap(array)) for array in self.values[name]]
                write(unwrap(target), copies[0] + np.mean([c - copies[0] for c in copies], axis=0))
            self.is_ahead = False
        return self.arg_params, self.aux_params

    def total_gradient(self, name: str, devices: int) -> NDArray:
        """The sum over so many devices, on the first."""
        first, *others = self.gradients[name][:devices]
        total = unwrap(first)
        for other in others:
            with using(first.context):
                total = total + to_device(unwrap(other), first.context)
        return NDArray(total, first.context)

    def spread(self, name: str) -> None:
        """Give the other devices the first one's values."""
        first, *others = self.values[name]
        for other in others:
            write(unwrap(other), unwrap(first))


def labelled(arg_params: Mapping[str, Any], aux_params: Mapping[str, Any]) -> dict[str, Any]:
    """Under their names in a `.params` file."""
    both = {"arg": arg_params, "aux": aux_params}
    return {f"{kind}:{name}": a for kind, arrays in both.items() for name, a in arrays.items()}


def unlabelled(arrays: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The inverse of `labelled`."""
    args, auxs = (
        {name.removeprefix(kind): a for name, a in arrays.items() if name.startswith(kind)}
        for kind in ("arg:", "aux:")
    )
    return args, auxs


def read_params(fname: PathLike) -> tuple[Arrays, Arrays]:
    arrays = storage.load(fname) or {}
    if not isinstance(arrays, dict) or sum(map(len, found := unlabelled(arrays))) < len(arrays):
        raise ValueError(f"{fname} is no module's: each name must begin with 'arg:' or 'aux:'")
    return found

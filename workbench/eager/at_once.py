"""Running one operator on device arrays, without a graph."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, Shape, lay_out, library_of, new_array
from workbench.backend.devices import Device, using
from workbench.backend.launching import run_once
from workbench.backend.randomness import draw_seed, shared_generator
from workbench.backend.window import Window
from workbench.eager.scopes import current_mode
from workbench.eager.tape import Pull
from workbench.ops.operator import Operator, infer_shapes

# On the CPU, data of this many values repays planning a tuned kernel for a single call.
_WORTH_TUNING = 20_000


class _AtOnce:
    """A plan that runs each kernel as it is launched."""

    def __init__(self, device: Device, example: Array) -> None:
        self.mode = current_mode()
        self._device, self._xp = device, library_of(example)
        self._is_large = example.ndim > 2 and example.size >= _WORTH_TUNING

    def empty(self, shape: Shape, dtype: Any) -> Array:
        return lay_out(self._xp.empty(math.prod(shape), dtype), shape)

    def launch(self, kernel: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        is_heavy = self._is_large and any(isinstance(arg, Window) for arg in args)
        if not kwargs and (is_heavy or self._xp is not np):
            run_once(self._device, kernel, *args)
        else:
            kernel(*args, **kwargs)

    def noise(self) -> tuple[Array, int]:
        return self._xp.array([draw_seed(shared_generator())], np.int64), 0


def run_operator(
    operator: Operator, inputs: Sequence[Array], wanted: Sequence[bool], device: Device, name: str
) -> tuple[list[Array], Pull]:
    """The outputs, and the way back to the gradients of the `wanted` inputs."""
    xp, first = library_of(inputs[0]), inputs[0]
    if first.dtype.kind != "f" and not operator._takes_integers:
        raise TypeError(
            f"{operator.op_name} needs floating-point data, not {first.dtype}; use astype"
        )
    known = {key: array.shape for key, array in zip(operator.inputs(), inputs, strict=True)}
    try:
        shapes = infer_shapes(operator, known)
    except ValueError as error:
        raise ValueError(f"{operator.op_name} {name}".strip() + f": {error}") from None
    with using(device), np.errstate(all="ignore"):
        dtypes = operator._output_dtypes(*[array.dtype for array in inputs])
        pairs = zip(operator._output_names(), dtypes, strict=True)
        outputs = [new_array(xp, shapes[key], dtype) for key, dtype in pairs]
        backward = operator.apply(_AtOnce(device, first), *outputs, *inputs)

    def pull(arriving: list[Array | None]) -> list[Array | None]:
        with using(device):
            gradients = [
                xp.empty(a.shape, np.result_type(a.dtype, np.float32)) if is_wanted else None
                for a, is_wanted in zip(inputs, wanted, strict=True)
            ]
            backward(*arriving, *gradients)
        return gradients

    return outputs, pull

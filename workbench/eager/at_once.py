"""Running one operator on device arrays, without a graph."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, Shape, lay_out, new_array
from workbench.backend.devices import Device, library_for, using
from workbench.backend.launching import layouts_of, run_once
from workbench.backend.randomness import draw_seed, shared_generator
from workbench.eager.planned import planned
from workbench.eager.scopes import current_mode
from workbench.eager.tape import Pull
from workbench.ops.operator import Operator, infer_shapes


class _AtOnce:
    """A plan that runs each kernel as it is launched."""

    def __init__(self, device: Device) -> None:
        self.mode = current_mode()
        self._device, self._xp = device, library_for(device)

    def empty(self, shape: Shape, dtype: Any) -> Array:
        return lay_out(self._xp.empty(math.prod(shape), dtype), shape)

    def launch(self, kernel: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        if not kwargs and self._xp is not np:
            run_once(self._device, kernel, *args)
        else:
            kernel(*args, **kwargs)

    def noise(self) -> tuple[Array, int]:
        return self._xp.array([draw_seed(shared_generator())], np.int64), 0


def run_operator(
    operator: Operator, inputs: Sequence[Array], wanted: tuple[bool, ...], device: Device, name: str
) -> tuple[list[Array], Pull]:
    """The outputs, and the way back to the gradients of the `wanted` inputs."""
    mode = current_mode()
    # Such a mode tells statistics apart by their arrays, which a plan never sees.
    needs_arrays = (mode.frozen or mode.on_moments) and "mean" in operator.inputs().values()
    may_plan = device.device_type == "cpu" and operator._is_plannable and not needs_arrays
    if may_plan and (plan := planned(operator, mode.is_train, wanted, *layouts_of(inputs))):
        return plan.run(inputs)
    xp = library_for(device)
    if inputs and inputs[0].dtype.kind != "f" and not operator._takes_integers:
        raise TypeError(
            f"{operator.op_name} needs floating-point data, not {inputs[0].dtype}; use astype"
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
        backward = operator.apply(_AtOnce(device), *outputs, *inputs)

    def pull(arriving: list[Array | None]) -> list[Array | None]:
        with using(device):
            gradients = [
                xp.empty(a.shape, np.result_type(a.dtype, np.float32)) if is_wanted else None
                for a, is_wanted in zip(inputs, wanted, strict=True)
            ]
            backward(*arriving, *gradients)
        return gradients

    return outputs, pull

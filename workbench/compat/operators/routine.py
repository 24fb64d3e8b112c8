"""What the specialised operators are built on."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.devices import device_of
from workbench.backend.transfers import to_device, to_host, write
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.operator import Backward, Role
from workbench.ops.plan import Plan


class Routine(ArrayOperator):
    """Array code on floats. With several outputs, `forward` returns a tuple, and `backward` gets
    tuples as `d_out` and `out`. Without a `backward`, the gradients are zero."""

    _takes_integers = False
    _inputs: ClassVar[tuple[str, ...]] = ("data",)
    _outputs: ClassVar[tuple[str, ...]] = ("output",)
    _on_host: ClassVar[bool] = False  # it is serial, or needs LAPACK, so a GPU's arrays come over

    def inputs(self) -> dict[str, Role]:
        return dict.fromkeys(self._inputs, "data")

    def backward(self, d_out: Array, out: Array, *inputs: Any, **unused: Any) -> Any:
        return None

    def apply(self, plan: Plan, *arrays: Any, **unused: Any) -> Backward:
        plan.launch(self._fill_outputs, *arrays)
        return lambda *gradients: plan.launch(self._fill_from_outputs, *arrays, *gradients)

    def _output_names(self) -> tuple[str, ...]:
        return self._outputs

    def _fill_outputs(self, *arrays: Array) -> None:
        count = len(self._output_names())
        try:
            results = self.forward(*self._handed(*arrays[count:]))
        except np.linalg.LinAlgError as error:
            raise ValueError(f"{self.op_name}: {error}") from None
        for out, result in zip(arrays[:count], results if count > 1 else [results], strict=True):
            write(out, result.reshape(out.shape))

    def _fill_from_outputs(self, *both: Array) -> None:
        count, half = len(self._output_names()), len(both) // 2
        outs, inputs, arriving = both[:count], both[count:half], both[half : half + count]
        pairs = zip(outs, arriving, strict=True)
        d_outs = tuple(np.zeros_like(out) if d_out is None else d_out for out, d_out in pairs)
        d_out, out = (d_outs, outs) if count > 1 else (d_outs[0], outs[0])
        self._fill_gradients(d_out, out, *inputs, *both[half + count :])

    def _handed(self, *arrays: Array) -> Iterable[Array]:
        ready = self._ready
        return [tuple(map(ready, a)) if isinstance(a, tuple) else ready(a) for a in arrays]

    def _ready(self, array: Array) -> Array:
        array = to_host(array) if self._on_host else array
        return (
            array if self._takes_integers or array.dtype.kind == "f" else array.astype(np.float32)
        )


def constant(values: Any, like: Array) -> Array:
    """Host `values` as an array with the device and the dtype of `like`."""
    return to_device(np.asarray(values, like.dtype), device_of(like))


def check_sides(name: str, shape: Shape, *sides: int | str) -> None:
    """Raise unless `shape` has these `sides`. A word stands for a side of any length, and a
    leading "..." for any further axes."""
    own = shape[-(len(sides) - 1) :] if sides[0] == "..." else shape
    wanted = sides[1:] if sides[0] == "..." else sides
    if len(own) != len(wanted) or any(
        isinstance(side, int) and side != given for side, given in zip(wanted, own, strict=True)
    ):
        raise ValueError(f"it needs {name} as ({', '.join(map(str, sides))}), but gets {shape}")


def check_count(name: str, values: tuple[Any, ...], *counts: int) -> None:
    """Raise unless the setting `name` holds one of these numbers of values."""
    if len(values) not in counts:
        raise ValueError(f"{name} needs {' or '.join(map(str, counts))} values, not {values}")

"""An operator's native kernels, planned once for each layout of its inputs."""

import functools
import math
from collections.abc import Callable, Sequence
from operator import call
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, Shape, lay_out, new_array
from workbench.backend.launching import Layout, can_stand_in, new_movable
from workbench.backend.limits import require_room
from workbench.backend.randomness import draw_seed, shared_generator
from workbench.eager.tape import Pull
from workbench.ops.operator import Operator, infer_shapes
from workbench.ops.plan import Mode

_MOST_PLANS, _MOST_BYTES = 2048, 1 << 28
_SMALL = 1 << 20  # values, for which there is surely room

_Maker = Callable[[], Array]


class Planned:
    """While being made, it is the operator's `Plan`, and notes which arrays a call must make."""

    bytes_cached = 0  # by all of them, in tables that grow with their arrays

    def __init__(
        self, operator: Operator, is_train: bool, wanted: Sequence[bool], layouts: Sequence[Layout]
    ) -> None:
        self.mode, self._movable = Mode(is_train), new_movable()
        inputs = [self._movable.stand_in(*layout) for layout in layouts]
        known = {key: array.shape for key, array in zip(operator.inputs(), inputs, strict=True)}
        shapes, self._makers = infer_shapes(operator, known), list[_Maker]()
        outputs = [self._new(shapes[key], np.float32) for key in operator._output_names()]
        backward = operator.apply(self, *outputs, *inputs)
        self._shapes = [output.shape for output in outputs]
        self._outputs = slice(len(inputs), len(inputs) + len(outputs))
        self._places = [sum(wanted[:i]) if is_wanted else -1 for i, is_wanted in enumerate(wanted)]
        self._forward, self._forward_makers = self._movable.finish(), self._makers
        self._backward, self._makers = None, []
        if self._forward and any(wanted):
            arriving = [self._movable.stand_in(shape, np.float32) for shape in self._shapes]
            pairs = zip(inputs, wanted, strict=True)
            backward(*arriving, *[self._new(a.shape, np.float32) if w else None for a, w in pairs])
            self._backward = self._movable.finish()
        self.is_native = bool(self._backward if any(wanted) else self._forward)

    def empty(self, shape: Shape, dtype: Any) -> Array:
        return lay_out(self._new((math.prod(shape),), dtype), shape)

    def launch(self, kernel: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        self._movable.program.add(functools.partial(kernel, **kwargs) if kwargs else kernel, *args)

    def noise(self) -> tuple[Array, int]:
        self._makers.append(lambda: np.array([draw_seed(shared_generator())], np.int64))
        return self._movable.stand_in((1,), np.int64), 0

    def run(self, inputs: Sequence[Array]) -> tuple[list[Array], Pull]:
        """The outputs, and the way back to the gradients of the wanted inputs."""
        arrays = *inputs, *map(call, self._forward_makers)
        self._forward(*arrays)  # type: ignore[misc]
        return list(arrays[self._outputs]), functools.partial(self._pull, arrays)

    def _pull(self, arrays: tuple[Array, ...], arriving: list[Array | None]) -> list[Array | None]:
        given = map(_plain, arriving, self._shapes)
        made = *map(call, self._makers), None
        self._backward(*arrays, *given, *made[:-1])  # type: ignore[misc]
        return list(map(made.__getitem__, self._places))

    def _new(self, shape: Shape, dtype: Any) -> Array:
        require_room(shape, dtype)
        empty = np.empty if math.prod(shape) < _SMALL else functools.partial(new_array, np)
        self._makers.append(functools.partial(empty, shape, np.dtype(dtype)))
        return self._movable.stand_in(shape, dtype)


def _plain(gradient: Array | None, shape: Shape) -> Array:
    if gradient is None:
        return np.zeros(shape, np.float32)
    return np.ascontiguousarray(gradient, np.float32)


@functools.lru_cache(_MOST_PLANS)
def planned(
    operator: Operator, is_train: bool, wanted: tuple[bool, ...], *layouts: Layout | None
) -> Planned | None:
    """None where the call is not all native, or is at fault."""
    known = [layout for layout in layouts if layout and can_stand_in(layout)]
    dtypes = [dtype for _, dtype, _ in known]
    if not known or len(known) < len(layouts):
        return None
    if dtypes[0].kind != "f" and not operator._takes_integers:
        return None
    learned = (dtype for dtype, is_wanted in zip(dtypes, wanted, strict=True) if is_wanted)
    if any(dtype != np.float32 for dtype in (*operator._output_dtypes(*dtypes), *learned)):
        return None
    try:
        plan = Planned(operator, is_train, wanted, known)
    except (ValueError, OSError):  # the latter if the stand-ins find no addresses
        return None
    if not plan.is_native:
        return None
    if Planned.bytes_cached > _MOST_BYTES:
        planned.cache_clear()
        Planned.bytes_cached = 0
    Planned.bytes_cached += plan._movable.nbytes
    return plan

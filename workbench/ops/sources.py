"""Operators without inputs, which make an array from their settings."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import movement
from workbench.backend.transfers import write
from workbench.base.settings import Unbounded, check_range
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan

DType = Literal["float32", "float64", "float16", "uint8", "int8", "int32", "int64", "bool"]


class Source(Operator):
    """Each has the settings `ctx` and `dtype`. A graph runs where it is bound, whatever the `ctx`,
    and works out a side of 0 from what the output meets."""

    def inputs(self) -> dict[str, Role]:
        return {}

    def shapes(self) -> dict[str, Shape]:
        shape = self._shape()
        check_range("each side", min(shape, default=None), at_least=0)
        return {"output": shape or (1,)}

    def apply(self, plan: Plan, out: Array) -> Backward:
        self._fill(plan, out)
        return lambda d_out: None

    def _shape(self) -> Shape:
        shape: Shape = vars(self)["shape"]
        return shape

    @abstractmethod
    def _fill(self, plan: Plan, out: Array) -> None: ...

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(vars(self)["dtype"])


@dataclass(frozen=True, kw_only=True)
class _Constant(Source):
    shape: Shape = ()
    ctx: str = ""
    dtype: DType = "float32"


@defines("_zeros")
class Zeros(_Constant):
    """An array of zeros."""

    def _fill(self, plan: Plan, out: Array) -> None:
        plan.launch(movement.fill, out, 0.0)


@defines("_ones")
class Ones(_Constant):
    """An array of ones."""

    def _fill(self, plan: Plan, out: Array) -> None:
        plan.launch(movement.fill, out, 1.0)


@defines("_full")
class Full(_Constant):
    """An array that holds `value` everywhere."""

    value: Unbounded

    def _fill(self, plan: Plan, out: Array) -> None:
        plan.launch(movement.fill, out, self.value)


class _Table(Source):
    @abstractmethod
    def _values(self) -> np.ndarray: ...

    def _fill(self, plan: Plan, out: Array) -> None:
        plan.launch(self._write, out)

    def _write(self, out: Array) -> None:
        write(out, self._values())


@defines("_arange")
class Arange(_Table):
    """The values from `start` to below `stop`, `step` apart, each `repeat` times."""

    start: float
    stop: float | None = None
    step: float = 1.0
    repeat: int = 1
    infer_range: Literal[False] = False
    ctx: str = ""
    dtype: DType = "float32"

    def __post_init__(self) -> None:
        check_range("repeat", self.repeat, at_least=1)
        if self.step == 0:
            raise ValueError("step must not be 0")

    def _shape(self) -> Shape:
        span = self.start if self.stop is None else self.stop - self.start
        if (count := math.ceil(span / self.step)) < 1:
            raise ValueError(f"no value lies from {self.start} to {self.stop} by {self.step}")
        return (count * self.repeat,)

    def _values(self) -> np.ndarray:
        steps = np.arange(self._shape()[0]) // self.repeat
        return (0 if self.stop is None else self.start) + steps * self.step


@defines("_linspace")
class Linspace(_Table):
    """`num` evenly spaced values from `start` to `stop`, which only `endpoint` includes."""

    start: float
    stop: float
    num: int
    endpoint: bool = True
    ctx: str = ""
    dtype: DType = "float32"

    def __post_init__(self) -> None:
        check_range("num", self.num, at_least=0)

    def _shape(self) -> Shape:
        return (self.num,)

    def _values(self) -> np.ndarray:
        return np.linspace(self.start, self.stop, self.num, self.endpoint)


@defines("_eye")
class Eye(_Table):
    """`N` rows and `M` columns, or `N` if that is 0, with ones `k` places above the diagonal."""

    N: int
    M: int = 0
    k: int = 0
    ctx: str = ""
    dtype: DType = "float32"

    def __post_init__(self) -> None:
        check_range("N", self.N, at_least=1)

    def _shape(self) -> Shape:
        return self.N, self.M or self.N

    def _values(self) -> np.ndarray:
        return np.eye(self.N, self.M or self.N, self.k, bool)

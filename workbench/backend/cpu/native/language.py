"""What a native kernel is written with. Nothing here imports Numba.

A native kernel is a function `(task: Task, ...) -> None` whose annotations give its machine
types. It may call `@helper` functions and `@primitive` instructions. It must not allocate or
raise, so a `range` needs a constant step.
"""

from collections.abc import Callable
from typing import Annotated, Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")
Function = TypeVar("Function", bound=Callable[..., Any])

# An array argument arrives as the address of its first element. Indices count elements of
# memory from there, and nothing checks them.
Floats = Annotated[Any, "float32"]
Ints = Annotated[Any, "int64"]
Ints32 = Annotated[Any, "int32"]
Bytes = Annotated[Any, "uint8"]

Vector = Annotated[Any, "vector"]
"""A register of float32 lanes. A number given in its place fills every lane."""
Mask = Annotated[Any, "mask"]
"""The result of comparing vectors."""

Builder = Any
"""An llvmlite `IRBuilder`."""

WORKSPACE_FLOATS = 1 << 22  # the system provides only the pages that get used


class Private(NamedTuple):
    """Given for `Floats`: the workspace of whichever thread does the task, from `start` on."""

    start: int = 0


class Task(NamedTuple):
    """Which share of a kernel's work to do, and this thread's scratch memory."""

    number: int
    workspace: Floats


HELPERS: list[Callable[..., Any]] = []
PRIMITIVES: list[Callable[..., Any]] = []


def helper(function: Function) -> Function:
    """Let kernels call `function`. It is inlined."""
    HELPERS.append(function)
    return function


def primitive(emit: Callable[Concatenate[Builder, P], R]) -> Callable[P, R]:
    """Let kernels call an instruction that `emit` writes in LLVM IR. They omit the builder."""
    PRIMITIVES.append(emit)
    return cast(Callable[P, R], emit)


@helper
def share(task: Task, size: int, total: int) -> tuple[int, int]:
    """The start and end of this task's `size` items, out of `total`."""
    start = task.number * size
    return start, min(start + size, total)

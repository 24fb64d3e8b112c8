"""What a native kernel is written with.

A native kernel is a function `(task: Task, ...) -> None` whose annotations give its machine
types. It may use arithmetic, indexing, tuples, `if`, `while` and `for`, and call `min`, `max`,
`divmod`, `int`, `@helper` functions and `@primitive` instructions. It cannot allocate or raise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")
Function = TypeVar("Function", bound=Callable[..., Any])

# An array argument arrives as the address of its first element. Indices count elements of
# memory from there, and nothing checks them.
Floats = Annotated[Any, "float32"]
Ints = Annotated[Any, "int64"]
Bytes = Annotated[Any, "uint8"]
Values = Annotated[Any, "any dtype"]
"""An array of any of those dtypes, or of int32. The kernel is compiled for each."""
Constant = Annotated[Any, "constant"]
"""A Python object that the kernel is compiled for. It is hashable, and its repr tells all."""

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


@dataclass(frozen=True)
class Fixed:
    """The kind of a `Constant` argument."""

    value: Any


class Task(NamedTuple):
    """Which share of a kernel's work to do, and this thread's scratch memory."""

    number: int
    workspace: Floats


HELPERS: set[Callable[..., Any]] = set()
PRIMITIVES: set[Callable[..., Any]] = set()


def helper(function: Function) -> Function:
    """Let kernels call `function`. It is inlined."""
    HELPERS.add(function)
    return function


def primitive(emit: Callable[Concatenate[Builder, P], R]) -> Callable[P, R]:
    """Let kernels call an instruction that `emit` writes in LLVM IR. They omit the builder."""
    PRIMITIVES.add(emit)
    return cast(Callable[P, R], emit)


@helper
def share(task: Task, size: int, total: int) -> tuple[int, int]:
    """The start and end of this task's `size` items, out of `total`."""
    start = task.number * size
    return start, min(start + size, total)

"""Records kernel calls, then gives their buffers memory and turns them into programs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ParamSpec

from workbench.backend.arrays import Array, Shape, lay_out
from workbench.backend.devices import Device, library_for, new_program
from workbench.backend.memory import Pool
from workbench.backend.program import Kernel, Program

P = ParamSpec("P")

_Call = tuple[Kernel, tuple[Any, ...]]


@dataclass(frozen=True, eq=False)
class Buffer:
    """Stands for an array until the trace knows how long each one is needed."""

    shape: Shape


class Trace:
    """A `Plan` that records."""

    def __init__(self, device: Device, dtype: Any) -> None:
        self._device = device
        self._dtype = dtype
        self._phases: list[list[_Call]] = [[]]

    def empty(self, shape: Shape) -> Array:
        return Buffer(shape)

    def launch(self, kernel: Callable[P, None], *args: P.args, **kwargs: P.kwargs) -> None:
        self._phases[-1].append((partial(kernel, **kwargs) if kwargs else kernel, args))

    def next_phase(self) -> None:
        """Later calls form another program, which may be run repeatedly after this one."""
        self._phases.append([])

    def build(self, threads: int | None = None) -> list[Program]:
        """One program per phase. A buffer's memory is reused after its last call."""
        pool = Pool(library_for(self._device))
        blocks: dict[Buffer, Array] = {}

        def memory_of(buffer: Buffer) -> Array:
            if buffer not in blocks:
                blocks[buffer] = pool.take(math.prod(buffer.shape), self._dtype)
            return lay_out(blocks[buffer], buffer.shape)

        programs = []
        releases = self._releases()
        for phase, calls in enumerate(self._phases):
            programs.append(new_program(self._device, threads))
            for position, (kernel, args) in enumerate(calls):
                programs[-1].add(
                    kernel, *(memory_of(a) if isinstance(a, Buffer) else a for a in args)
                )
                for buffer in releases.get((phase, position), ()):
                    pool.give_back(blocks[buffer])
        return programs

    def _releases(self) -> dict[tuple[int, int], list[Buffer]]:
        """The buffers that each call is the last to use. Those that cross phases stay."""
        first_phase: dict[Buffer, int] = {}
        last_use: dict[Buffer, tuple[int, int]] = {}
        for phase, calls in enumerate(self._phases):
            for position, (_, args) in enumerate(calls):
                for buffer in (arg for arg in args if isinstance(arg, Buffer)):
                    first_phase.setdefault(buffer, phase)
                    last_use[buffer] = phase, position
        releases: dict[tuple[int, int], list[Buffer]] = {}
        for buffer, call in last_use.items():
            if call[0] == first_phase[buffer]:
                releases.setdefault(call, []).append(buffer)
        return releases

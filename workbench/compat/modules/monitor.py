"""Looking at the values within a graph while it trains."""

import logging
import math
import re
from collections.abc import Callable
from typing import Any

from workbench.backend.randomness import shared_generator
from workbench.backend.transfers import write
from workbench.eager.ndarray import NDArray, unwrap
from workbench.graph.executor import Executor
from workbench.graph.node import Value, in_order
from workbench.graph.symbol import Symbol
from workbench.ops.plan import Mode

__all__ = ["Monitor"]

Callback = Callable[[str, NDArray], object]


class Monitor:
    """Gives a statistic of each layer's output and of each argument, every so many batches. Hand
    it to `fit`, or call `tic` before a batch and `toc` after it. It sees no gradients.

    Args:
        interval: After how many batches it looks again.
        stat_func: Turns an array into a small one. By default it is the root of the mean square.
        pattern: A regular expression for the start of the names to look at.
        sort: Whether the results are in the order of their names.
        monitor_all: Whether it looks at each layer's inputs too.
    """

    def __init__(
        self,
        interval: int,
        stat_func: Callable[[NDArray], Any] | None = None,
        pattern: str = ".*",
        sort: bool = False,
        monitor_all: bool = False,
    ) -> None:
        self.interval, self.stat_func = interval, stat_func or _root_mean_square
        self.sort, self.monitor_all, self.step = sort, monitor_all, 0
        self._pattern, self._taps = re.compile(pattern), dict[Executor, _Tap]()
        self._found: list[tuple[int, str, str]] | None = None  # a list while it is looking

    def install(self, exe: Executor) -> None:
        """Look at an executor from now on.

        Args:
            exe: The executor.
        """
        self._taps[exe] = _Tap(exe, self._note, self.monitor_all)
        self._taps[exe].is_open = self._found is not None

    def tic(self) -> None:
        """Begin a batch."""
        self._look(self.step % self.interval == 0)
        self.step += 1

    def toc(self) -> list[tuple[int, str, str]]:
        """End a batch. If it was looked at, each result has its number, a name and a text."""
        if (found := self._found) is None:
            return []
        for executor in (executor for executor, tap in self._taps.items() if tap.was_used):
            for name, array in (executor.arg_dict | executor.aux_dict).items():
                self._note(name, array)
        self._look(False)
        return sorted(found, key=lambda result: result[1]) if self.sort else found

    def toc_print(self) -> None:
        """End a batch, and log the results at the level INFO."""
        for result in self.toc():
            logging.info("Batch: %7d %-30s %s", *result)

    def _look(self, is_due: bool) -> None:
        self._found = [] if is_due else None
        for tap in self._taps.values():
            tap.is_open, tap.was_used = is_due, False

    def _note(self, name: str, array: NDArray) -> None:
        if self._found is not None and self._pattern.match(name):
            result = self.stat_func(array)
            parts = (part.asnumpy() for part in (result if isinstance(result, list) else [result]))
            text = "".join(f"{part[0] if part.shape == (1,) else part!s}\t" for part in parts)
            self._found.append((self.step, name, text))


class _Tap:
    """Takes the place of an executor's forward pass. A plan keeps none of its inner values, so
    these are computed once more, by an executor that has them all as outputs."""

    def __init__(self, executor: Executor, callback: Callback, with_inputs: bool) -> None:
        self._executor, self._callback = executor, callback
        self.is_open, self.was_used = True, False
        self._named: list[tuple[str, Value]] = []
        for node in (node for node in in_order(executor._heads) if node.operator):
            assert node.operator is not None
            for key, source in zip(node.operator.inputs(), node.inputs, strict=True):
                names = [source.name] * (not source.operator) + [f"{node.name}_{key}"]
                self._named += [(name, source) for name in names if with_inputs]
            self._named += [(value.output_name, value) for value in node.outputs]
        self._inside: Executor | None = None
        vars(executor)["_forward"] = self

    def __call__(self, mode: Mode) -> None:
        if self.is_open and self._named:
            self._show(mode)
        Executor._forward(self._executor, mode)

    def _show(self, mode: Mode) -> None:
        """It leaves the statistics and the random numbers to the pass that follows."""
        executor, self.was_used = self._executor, True
        if self._inside is None:
            # The heads come first, so that the layers draw their noise in the same order.
            graph = Symbol([*executor._heads, *(value for _, value in self._named)])
            copies = {name: array.copy() for name, array in executor.aux_dict.items()}
            self._inside = graph.bind(executor._device, executor.arg_dict, aux_states=copies)
        for name, copy in self._inside.aux_dict.items():
            write(unwrap(copy), unwrap(executor.aux_dict[name]))
        bits = shared_generator().bit_generator
        before = bits.state
        self._inside._forward(mode)
        bits.state = before
        values = self._inside.outputs[len(executor._heads) :]
        for (name, _), value in zip(self._named, values, strict=True):
            self._callback(name, value)


def set_monitor_callback(self: Executor, callback: Callback, monitor_all: bool = False) -> None:
    """Have each forward pass show the values within the graph, which about doubles its time.

    Args:
        callback: Called with the name and the array of each layer's output.
        monitor_all: Whether it gets each layer's inputs too.
    """
    _Tap(self, callback, monitor_all)


def _root_mean_square(array: NDArray) -> Any:
    return array.norm() / math.sqrt(array.size)

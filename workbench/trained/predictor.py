"""The one way from samples to predictions, for a run and for a model that was loaded."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.devices import cpu, zeros_on
from workbench.backend.limits import usable_cpus
from workbench.backend.transfers import copy_to, write
from workbench.base.recent import Recent, take_one
from workbench.data.batches import made_ahead, row_ranges
from workbench.data.photos.photos import Photos
from workbench.data.preprocess.inputs import Input
from workbench.data.preprocess.scaling import Scaling
from workbench.data.tasks import Task
from workbench.graph.inference import index_inputs, without_label
from workbench.graph.node import Node, Value, rebuilt
from workbench.ops.plan import Mode
from workbench.ops.softmax_output import SoftmaxOutput
from workbench.trained.compiled import CompiledPass, Variable, Workplace, steps_that_fit

_MOST_BATCH_SIZES = 6
_LARGEST_EXACT_FLOAT = 1 << 24


@dataclass(frozen=True)
class ForwardGraph:
    """A graph, with the variable that each of a sample's inputs goes to."""

    heads: Sequence[Value]
    names: Mapping[str, str]  # of the variables, by those of the inputs
    variables: Mapping[str, Variable]

    @classmethod
    def of(
        cls, heads: Sequence[Value], inputs: Mapping[str, Input], open: Sequence[str]
    ) -> "ForwardGraph":
        """A lone input goes to the one `open` variable, and several go by their names."""
        heads, is_lone = _needing_no_label(heads), len(inputs) == len(open) == 1
        names = {name: open[0] if is_lone else name for name in inputs if is_lone or name in open}
        rows = index_inputs(heads)
        variables = {
            variable: Variable(inputs[name].input_shape, inputs[name].scaling, rows.get(variable))
            for name, variable in names.items()
        }
        return cls(heads, names, variables)

    def check_indices(self, samples: Mapping[str, Array]) -> None:
        """An embedding would silently take another row for one that it lacks."""
        for name, variable in self.names.items():
            rows, x = self.variables[variable].indexes, samples[name]
            if rows and isinstance(x, np.ndarray):
                limit = min(rows, _LARGEST_EXACT_FLOAT) if x.dtype.kind == "f" else rows
                if (is_wrong := (x < 0) | (x > limit - 1) | (x % 1 != 0)).any():
                    place = tuple(np.argwhere(is_wrong)[0])
                    raise ValueError(
                        f"The input {name!r} goes to an embedding, so it needs whole numbers from "
                        f"0 to {limit - 1:,}, but sample {place[0]:,} has {x[place]:g}"
                    )


class Predictor:
    """Takes any number of samples through a network. Threads may share it, unless its `place` has
    a pool: each call has a plan to itself."""

    def __init__(
        self, graph: ForwardGraph, place: Workplace, batch_size: int, mode: Mode | None = None
    ) -> None:
        self._graph, self._place, self._batch_size = graph, place, batch_size
        self._mode = mode or Mode()
        self._idle: Recent[list[CompiledPass]] = Recent(_MOST_BATCH_SIZES)

    def outputs(self, samples: Mapping[str, Array], seed: int = 0) -> Iterator[list[np.ndarray]]:
        """Those of every head, for some batches of the raw `samples` at a time."""
        self._graph.check_indices(samples)
        for rest in self._in_memory({v: samples[n] for n, v in self._graph.names.items()}):
            while left := min(map(len, rest.values())):
                size = min(self._batch_size, left)
                idle = self._idle.get((size, *(x.dtype for x in rest.values())), list)
                plan = take_one(idle) or self._plan(rest, size)
                count = min(plan.capacity, left // size) * size
                for name, x in rest.items():
                    write(plan.arrays[name][:count], x[:count])
                outputs = [copy_to(output, cpu()) for output in plan.run(np.arange(count), seed)]
                idle.append(plan)
                seed += count // size
                yield outputs
                if count == left:
                    break
                rest = {name: x[count:] for name, x in rest.items()}

    def all_outputs(self, samples: Mapping[str, Array]) -> list[np.ndarray]:
        parts = list(self.outputs(samples))
        return parts[0] if len(parts) == 1 else list(map(np.concatenate, zip(*parts, strict=True)))

    def _in_memory(self, arrays: dict[str, Array]) -> Iterator[dict[str, Array]]:
        """Photos are decoded a batch at a time, ahead of need."""
        if not any(isinstance(x, Photos) for x in arrays.values()):
            return iter([arrays])
        batches = row_ranges(min(map(len, arrays.values())), self._batch_size)
        return made_ahead(
            lambda rows: {n: x[rows] for n, x in arrays.items()}, batches, usable_cpus()
        )

    def _plan(self, like: Mapping[str, Array], size: int) -> CompiledPass:
        heads, variables = self._graph.heads, self._graph.variables
        rows = size * steps_that_fit(size * sum(math.prod(x.shape[1:]) for x in like.values()))
        arrays = {
            name: zeros_on(
                self._place.device, (rows, *x.shape[1:]), variables[name].dtype_for(x.dtype)
            )
            for name, x in like.items()
        }
        return CompiledPass(self._place, heads, variables, arrays, size, self._mode)


@dataclass(frozen=True)
class Readout:
    """From a network's outputs to its predictions."""

    task: Task
    scaling: Scaling
    gives_scores: bool  # unless it ends in a sigmoid or a softmax
    is_raw: bool  # whether `predict` gives the outputs as they are
    parts: Sequence[Shape] = ()  # of the outputs, if several have been joined in one row

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        """Of the labels, as the task has them: probabilities, or targets in their own units."""
        first = self._parted(outputs)[0]
        return self.task.predictions(self.scaling.to_targets(first), self.gives_scores)

    def predictions(self, outputs: np.ndarray) -> list[np.ndarray]:
        """Several only for a network with several outputs."""
        return self._parted(outputs) if self.is_raw else [self.estimates(outputs)]

    def _parted(self, outputs: np.ndarray) -> list[np.ndarray]:
        if not self.parts:
            return [outputs]
        rows = np.split(outputs, np.cumsum(list(map(math.prod, self.parts)))[:-1], axis=1)
        return [row.reshape(-1, *shape) for row, shape in zip(rows, self.parts, strict=True)]


def _needing_no_label(heads: Sequence[Value]) -> list[Value]:
    """A SoftmaxOutput stays, so that predicting has the very kernel that training has. Its scores
    stand in for its label, which a forward pass does not read."""

    def change(_: Node, node: Node) -> Node:
        if isinstance(node.operator, SoftmaxOutput):
            return replace(node, inputs=node.inputs[:1] * 2)
        return without_label(node)

    return rebuilt(heads, change)

"""Getting a batch of any shape into a module's executors."""

from collections.abc import Sequence
from operator import index
from typing import Any

from workbench.backend.transfers import write
from workbench.base.recent import Recent
from workbench.compat.modules.executor_group import ExecutorGroup, joined
from workbench.data.iterators.protocol import DataDesc
from workbench.eager.ndarray import NDArray, unwrap

_MOST_SHAPES = 8  # of batches, for which the executors are kept


class Binding:
    """Its `group` has the shapes of the latest batch. It remembers the `labels` even while batches
    come without any."""

    def __init__(self, group: ExecutorGroup, state_names: Sequence[str], monitor: Any) -> None:
        self.group, self.labels, self._state_names = group, group.labels, state_names
        self.show_to(monitor)

    def show_to(self, monitor: Any) -> None:
        """From now on, that monitor sees all executors."""
        self.monitor, self._groups, group = monitor, Recent[ExecutorGroup](_MOST_SHAPES), self.group
        self._groups.get((*group.data, *group.labels), lambda: self._monitored(group))

    def reshape(self, data: Sequence[DataDesc], labels: Sequence[DataDesc]) -> None:
        """States that keep their shape keep their values too."""
        old = self.group
        self.group = self._groups.get(
            (*data, *labels),
            lambda: self._monitored(ExecutorGroup(old.layout, old.weights, data, labels)),
        )
        self.labels = labels or self.labels
        for before, after in zip(old.execs, self.group.execs, strict=True):
            for name in self._state_names:
                if before.arg_dict[name].shape == after.arg_dict[name].shape:
                    write(unwrap(after.arg_dict[name]), unwrap(before.arg_dict[name]))

    def load(self, batch: Any) -> ExecutorGroup:
        """Put a batch, or a list with one for each device, into the executors for its shapes."""
        inputs = self.group.data
        if isinstance(batch, list):
            data = _rejoined([part.data for part in batch], inputs)
            labels = _rejoined([part.label or () for part in batch], self.labels)
        else:
            data, labels = batch.data, getattr(batch, "label", None) or []
        if not isinstance(data, list | tuple) or len(data) < len(inputs):
            names = [desc.name for desc in inputs]
            raise ValueError(f"A batch's data must be a list with an array for each of {names}")
        data, labels = data[: len(inputs)], labels[: len(self.labels)]
        shapes = [array.shape for array in (*data, *labels)]
        if shapes != self.group.shapes[: len(shapes)]:
            self.reshape(_resized(inputs, data), _resized(self.labels, labels))
        self.group.load([*data, *labels])
        return self.group

    def _monitored(self, group: ExecutorGroup) -> ExecutorGroup:
        for executor in () if self.monitor is None else group.execs:
            self.monitor.install(executor)
        return group


def described(shapes: Sequence[Any] | None) -> list[DataDesc]:
    """From those, or from names and shapes."""
    descs = [given if isinstance(given, DataDesc) else DataDesc(*given) for given in shapes or ()]
    for desc in (desc for desc in descs if isinstance(desc.shape, NDArray)):
        raise TypeError(f"The shape of {desc.name} must be whole numbers, not an NDArray")
    return [DataDesc(d.name, tuple(map(index, d.shape)), d.dtype, d.layout) for d in descs]


def _resized(descs: Sequence[DataDesc], arrays: Sequence[Any]) -> list[DataDesc]:
    pairs = zip(descs, arrays, strict=False)
    return [DataDesc(desc.name, array.shape, desc.dtype, desc.layout) for desc, array in pairs]


def _rejoined(parts: Sequence[Sequence[NDArray]], descs: Sequence[DataDesc]) -> list[NDArray]:
    axes = (DataDesc.get_batch_axis(desc.layout) for desc in descs)
    return list(map(joined, zip(*parts, strict=True), axes))

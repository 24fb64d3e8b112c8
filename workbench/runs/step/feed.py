"""Where a training step finds its batches."""

import contextlib
import math
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import Device, free_memory, zeros_on
from workbench.backend.transfers import to_device, write
from workbench.data.batches import made_ahead
from workbench.data.dataset import Samples, Split
from workbench.data.iterators.live import LiveSplit
from workbench.data.iterators.loaders import LOADERS
from workbench.data.photos.photos import DamagedImage
from workbench.runs.errors import RunError
from workbench.runs.model.graph import FEATURES, Model
from workbench.runs.model.losses import WEIGHT
from workbench.runs.state.manifest import Manifest
from workbench.runs.state.rng import AUGMENTATION, OFFSET, stream
from workbench.runs.step.frozen import FrozenStart
from workbench.trained.compiled import steps_that_fit

_SHARE_OF_SPARE_MEMORY = 0.5


@dataclass(frozen=True)
class Batches:
    """The next `count` batches of `size` rows, after `step` steps."""

    rest: np.ndarray  # all the rows that remain of the epoch, so that they can be made ahead
    size: int
    count: int
    step: int


class Staged(NamedTuple):
    """The `rows` of a feed's arrays that hold some batches. The rest is on the host, as the data
    has it."""

    rows: Array
    labels: np.ndarray
    weights: np.ndarray | None


class Feed:
    """`arrays` has, on each device, one for each variable that a batch fills.

    They hold the whole split, if that is made of arrays that fit beside `reserved` bytes and are
    the same in each epoch. Otherwise they are a stage for a few batches, which threads make ahead
    of need. Either way, what the run draws for a batch depends only on the seed and its step.
    """

    def __init__(self, split: Split, model: Model, manifest: Manifest, reserved: float) -> None:
        self._split, self.model, self._manifest = split, model, manifest
        self._config, self._names = manifest.config, model.forward.names
        self._augmentation = LOADERS.build(self._config.loader).augmentation
        self._ahead: Iterator[Split] = iter(())
        self._rest: Array = None  # on the first device, the rows of its arrays that come next
        self._next_step: int | None = None
        self._wholes: list[Resident] = []
        devices = dict.fromkeys(self._config.devices)
        changes = self._augmentation or not split._is_fixed
        wholes = {} if changes else {device: self._whole(device, reserved) for device in devices}
        self._is_whole = bool(wholes) and all(wholes.values())
        self._wholes = self._wholes if self._is_whole else []
        self.arrays = wholes if self._is_whole else {d: self._new_stage(d) for d in devices}

    def stage(self, batches: Batches) -> Staged:
        rest, count = batches.rest, batches.count * batches.size
        follows, self._next_step = batches.step == self._next_step, None
        if self._is_whole:
            order = self._rest if follows else to_device(rest, self._config.devices[0])
            self._rest, own = order[count:], rest[:count]
            weights = self._manifest.weights_of(self._split, own)
            staged = Staged(order[:count], self._split.labels[own], weights)
        else:
            self._ahead = self._ahead if follows else self._made_ahead(rest, batches.step)
            staged = self._fill_stages(batches)
        self._next_step = None if count == len(rest) else batches.step + batches.count
        return staged

    def _whole(self, device: Device, reserved: float) -> dict[str, Array]:
        """Empty unless all of it fits."""
        arrays = {}
        for name, variable in self._names.items():
            if isinstance(x := self._split._inputs[name], np.ndarray):
                x = x.astype(self.model.variables[variable].dtype_for(x.dtype), copy=False)
            if (whole := resident(x, device, reserved)) is None:
                return {}
            self._wholes.append(whole)
            arrays[variable] = whole.array
        targets = self._targets(self._split.labels, self._manifest.weights_of(self._split))
        return arrays | {name: to_device(array, device) for name, array in targets.items()}

    def _new_stage(self, device: Device) -> dict[str, Array]:
        split, variables = self._split, self.model.variables
        size = min(self._config.batch_size, len(split))
        values = sum(math.prod(x.shape[1:]) for x in split._inputs.values())
        count = size * steps_that_fit(size * values)
        self._rest = to_device(np.arange(count), self._config.devices[0])
        like = {variable: split._inputs[name] for name, variable in self._names.items()}
        like |= self._targets(split.labels[:1], self._manifest.weights_of(split, slice(1)))
        return {
            name: zeros_on(device, (count, *x.shape[1:]), variables[name].dtype_for(x.dtype))
            for name, x in like.items()
        }

    def _targets(self, labels: np.ndarray, weights: np.ndarray | None) -> dict[str, np.ndarray]:
        """As the loss gets them."""
        data = self._manifest.data
        is_mask = data.classes and labels.dtype == np.uint8  # its bytes are converted on the way
        targets = {self.model.label_name: labels if is_mask else data.scaling.to_outputs(labels)}
        return targets if weights is None else targets | {WEIGHT: weights.astype(np.float32)}

    def _fill_stages(self, batches: Batches) -> Staged:
        """A GPU gets its copy through pinned memory, while it is still busy with earlier steps."""
        with _naming_damage():
            made = list(islice(self._ahead, batches.count))
        labels = np.concatenate([batch.labels for batch in made])
        each = [own for batch in made if (own := self._manifest.weights_of(batch)) is not None]
        weights = np.concatenate(each) if each else None
        for arrays in self.arrays.values():
            for number, batch in enumerate(made):
                for name, variable in self._names.items():
                    write(
                        arrays[variable][number * batches.size :][: len(batch)], batch._inputs[name]
                    )
            for name, values in self._targets(labels, weights).items():
                write(arrays[name][: len(labels)], values)
        return Staged(self._rest[: len(labels)], labels, weights)

    def _made_ahead(self, rest: np.ndarray, first_step: int) -> Iterator[Split]:
        split, augmentation, config = self._split, self._augmentation, self._config
        moves_labels = self.model.readout.task.targets_lie_over_inputs
        epoch = first_step // self._manifest.steps_per_epoch

        def make(start: int) -> Split:
            generator = stream(config.seed, AUGMENTATION, first_step + start // config.batch_size)
            rows = rest[start : start + config.batch_size]
            source, rows = split._draw(rows, generator, stream(config.seed, OFFSET, epoch))
            return source._batch(rows, augmentation, generator, moves_labels)

        threads = split._reader.threads if isinstance(split, LiveSplit) else config.threads
        return made_ahead(make, range(0, len(rest), config.batch_size), threads)


class FeatureFeed(Feed):
    """For the `rest` of a network whose start is `frozen`. The CPU makes a sample's features when
    it first needs them, so that the curves move from the first step."""

    def __init__(
        self, split: Split, frozen: FrozenStart, manifest: Manifest, reserved: float
    ) -> None:
        self._samples, self._frozen = split._x, frozen
        self._features = frozen.room_for(self._samples)
        self._is_known = np.zeros(len(split), bool)
        if manifest.config.devices[0].device_type != "cpu":
            self._fill(np.arange(len(split)))
        own = Split({FEATURES: self._features.view()}, split.labels, weights=split.weights)
        super().__init__(own, frozen.rest, manifest, reserved)

    def stage(self, batches: Batches) -> Staged:
        self._fill(batches.rest[: batches.count * batches.size])
        return super().stage(batches)

    def _fill(self, rows: np.ndarray) -> None:
        if len(new := rows[~self._is_known[rows]]):
            with _naming_damage():
                self._features[new] = self._frozen.features(self._samples, new)
            self._is_known[new] = True


@contextlib.contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except DamagedImage as error:
        raise RunError(f"{error}. Load the data with skip_damaged=True to leave it out.") from None


@dataclass(frozen=True)
class Resident:
    """Samples on a device. All runs and inspections share one copy, while any needs it."""

    source: np.ndarray  # held, so that its id stays its own
    array: Array


_residents: "weakref.WeakValueDictionary[tuple[int, Device], Resident]" = (
    weakref.WeakValueDictionary()
)


def resident(x: Samples, device: Device, reserved: float = 0) -> Resident | None:
    """All of `x` on `device`, if it is an array that fits beside `reserved` bytes."""
    if not isinstance(x, np.ndarray):
        return None
    if device.device_type == "cpu":
        return Resident(x, x)
    if (found := _residents.get((id(x), device))) is None:
        if x.nbytes > _SHARE_OF_SPARE_MEMORY * (free_memory(device) - reserved):
            return None
        found = _residents[id(x), device] = Resident(x, to_device(x, device))
    return found

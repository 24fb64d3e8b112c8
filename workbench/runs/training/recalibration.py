"""Measuring BatchNorm's statistics on all the training data."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, library_of
from workbench.backend.transfers import to_host, write
from workbench.base.settings import settings_of
from workbench.data.batches import made_ahead
from workbench.data.dataset import Split
from workbench.data.iterators.loaders import LOADERS
from workbench.runs.model.graph import Model
from workbench.runs.model.memory import check_memory, largest_piece
from workbench.runs.setup.auto_device import chosen_devices
from workbench.runs.state.config import Config
from workbench.runs.state.rng import RECALIBRATION, stream
from workbench.runs.step.learner import Learner
from workbench.trained.predictor import Predictor


@dataclass(frozen=True)
class Recalibration:
    method: Literal["population", "matconvnet"]
    config: Config  # the run's, with the batching to use
    prefetch: bool

    @classmethod
    def of(
        cls, config: Config, method: Any, batching: Mapping[str, Any], prefetch: bool
    ) -> "Recalibration":
        changes = {name: value for name, value in batching.items() if value is not None}
        changes |= {"device": chosen_devices(changes["device"])} if "device" in changes else {}
        return cls(settings_of(cls)["method"].parse(method), config.changed(changes, 0), prefetch)

    def arguments(self, usual: Config) -> dict[str, Any]:
        """Those of `Run.recalibrate_batchnorm` that give the same result again."""
        batching = {n: getattr(self.config, n) for n in ("batch_size", "sub_batches", "device")}
        return {"method": self.method} | {n: v for n, v in batching.items() if v != vars(usual)[n]}


class _Moments:
    """Sums of one layer's moments, each weighted by the images of its pass."""

    def __init__(self) -> None:
        self._images, self._eps = 0, 0.0
        self._sums: Any = 0.0

    def add(self, mean: Array, variance: Array, eps: float, images: int) -> None:
        mean, variance = mean.astype(np.float64), variance.astype(np.float64)
        self._images, self._eps = self._images + images, eps
        terms = [mean, variance + mean**2, (variance + eps) ** 0.5]
        self._sums += images * library_of(mean).stack(terms)

    def statistics(self, method: str) -> tuple[np.ndarray, np.ndarray]:
        mean, square, sigma = to_host(self._sums) / self._images
        variance = square - mean**2 if method == "population" else sigma**2 - self._eps
        return mean, variance.clip(0)


def recalibrate(learner: Learner, split: Split, how: Recalibration) -> None:
    """Pass `split` through in training mode. Nothing changes until all of it has passed."""
    model, config, original = learner.model, how.config, learner.parameters.values
    if config.devices[0] != learner.device:
        learner = learner.with_config(learner.config.changed({"device": config.device}, 0))
    values = learner.parameters.values
    layers = {id(values[mean]): (mean, variance) for mean, variance in _statistics(model)}
    if not layers:
        raise ValueError("This network has no BatchNorm layer to recalibrate")
    if largest_piece(model, config) > largest_piece(model, learner.config):
        check_memory(model, config, None)
    moments: dict[int, _Moments] = defaultdict(_Moments)
    images = 0

    def on_moments(key: int, mean: Array, variance: Array, eps: float) -> None:
        moments[key].add(mean, variance, eps, images)

    def read(rows: np.ndarray) -> dict[str, np.ndarray]:
        return {name: x[rows] for name, x in split._inputs.items()}

    pieces = _pieces(len(split), config)
    mode = replace(learner.parameters.training_mode, on_moments=on_moments)
    predictor = Predictor(model.forward, learner.parameters.place, max(map(len, pieces)), mode)
    for number, samples in enumerate(made_ahead(read, pieces, threads=how.prefetch)):
        images = len(pieces[number])
        next(predictor.outputs(samples, seed=number))
    if not moments:
        raise ValueError("Every BatchNorm layer is frozen or uses global statistics")
    results = {
        name: statistic
        for key, layer in moments.items()
        for name, statistic in zip(layers[key], layer.statistics(how.method), strict=True)
    }
    if broken := [name for name, result in results.items() if not np.isfinite(result).all()]:
        raise ValueError(f"Recalibration gave NaN or infinity for {broken[0]}, so nothing changed")
    for name, result in results.items():
        write(original[name], result)


def _statistics(model: Model) -> Iterator[tuple[str, str]]:
    """The names of each layer's running mean and variance."""
    for node in model.nodes:
        for first, second in pairwise(source.name for source in node.inputs):
            if first in model.parameters and model.parameters[first].role == "mean":
                yield first, second


def _pieces(count: int, config: Config) -> list[np.ndarray]:
    """The rows of each pass, shuffled as in training: sorted classes would skew the moments."""
    order = LOADERS.build(config.loader).order(count, stream(config.seed, RECALIBRATION))
    full, rest = divmod(count, config.batch_size)
    sizes = [size for _, size in config.pieces(config.batch_size) * full + config.pieces(rest)]
    return np.split(order, list(accumulate(sizes[:-1])))

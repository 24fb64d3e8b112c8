"""Callbacks for a module's `fit`. They report through `logging`, at the level INFO."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from workbench.base.files import PathLike
from workbench.compat.modules.base import BatchEndParam
from workbench.graph.checkpoint_files import save_checkpoint

__all__ = [
    "LogValidationMetricsCallback",
    "ProgressBar",
    "Speedometer",
    "do_checkpoint",
    "log_train_metric",
    "module_checkpoint",
]


def every(period: int, save: Callable[..., object]) -> Callable[..., None]:
    """An `epoch_end_callback` that hands `save` the count of epochs done, and what else it gets."""

    def callback(epoch: int, *checkpoint: Any) -> None:
        if (epoch + 1) % max(1, int(period)) == 0:
            save(epoch + 1, *checkpoint)

    return callback


def do_checkpoint(prefix: PathLike, period: int = 1) -> Callable[..., None]:
    """An `epoch_end_callback` that writes the graph and the parameters.

    Args:
        prefix: The start of the files' names. The first epoch's is `PREFIX-0001.params`.
        period: After how many epochs it does so.
    """

    def save(epochs: int, *checkpoint: Any) -> None:
        save_checkpoint(prefix, epochs, *checkpoint)
        logging.info('Saved checkpoint to "%s-%04d.params"', prefix, epochs)

    return every(period, save)


def module_checkpoint(
    mod: Any, prefix: PathLike, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """An `epoch_end_callback` that calls a module's `save_checkpoint`.

    Args:
        mod: The module.
        prefix: The start of the files' names.
        period: After how many epochs it does so.
        save_optimizer_states: Whether to write the optimizer's state too.
    """
    options = {"save_optimizer_states": True} if save_optimizer_states else {}
    return every(period, lambda epochs, *_: mod.save_checkpoint(prefix, epochs, **options))


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[BatchEndParam], None]:
    """A `batch_end_callback` that logs the metric.

    Args:
        period: After how many batches it does so.
        auto_reset: Whether each line counts only the batches since the last.
    """

    def callback(param: BatchEndParam) -> None:
        if param.nbatch % period == 0:
            for name, value in _scores(param, auto_reset):
                logging.info(
                    "Iter[%d] Batch[%d] Train-%s=%f", param.epoch, param.nbatch, name, value
                )

    return callback


class Speedometer:
    """A `batch_end_callback` that logs the samples a second, and the metric.

    Args:
        batch_size: The samples in a batch.
        frequent: After how many batches it does so.
        auto_reset: Whether each line counts only the batches since the last.
    """

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        self.batch_size, self.frequent, self.auto_reset = batch_size, frequent, auto_reset
        self._latest, self._since = math.inf, (0, 0.0)  # a batch's number, and its time

    def __call__(self, param: BatchEndParam) -> None:
        now, is_new_epoch = time.perf_counter(), param.nbatch <= self._latest
        self._latest = param.nbatch
        if is_new_epoch:
            self._since = param.nbatch, now
        elif param.nbatch % self.frequent == 0:
            (first, started), self._since = self._since, (param.nbatch, now)
            samples = (param.nbatch - first) * self.batch_size
            logging.info(
                "Epoch[%d] Batch [%d-%d]\tSpeed: %.2f samples/sec%s",
                param.epoch,
                param.nbatch - self.frequent if self.auto_reset else 0,
                param.nbatch,
                samples / (now - started) if now > started else math.inf,
                "".join(f"\t{name}={value:f}" for name, value in _scores(param, self.auto_reset)),
            )


class ProgressBar:
    """A `batch_end_callback` that logs a bar.

    Args:
        total: The batches in an epoch.
        length: The bar's width in characters.
    """

    def __init__(self, total: int, length: int = 80) -> None:
        self.total, self._length = total, length

    def __call__(self, param: BatchEndParam) -> None:
        bar = ("=" * round(self._length * param.nbatch / self.total)).ljust(self._length, "-")
        logging.info("[%s] %d%%\r", bar, math.ceil(100 * param.nbatch / self.total))


class LogValidationMetricsCallback:
    """An `eval_end_callback` that logs the metric."""

    def __call__(self, param: BatchEndParam) -> None:
        for name, value in _scores(param, reset=False):
            logging.info("Epoch[%d] Validation-%s=%f", param.epoch, name, value)


def _scores(param: BatchEndParam, reset: bool) -> list[tuple[str, float]]:
    if param.eval_metric is None:
        return []
    scores = list(param.eval_metric.get_name_value())
    if reset:
        param.eval_metric.reset_local()
    return scores

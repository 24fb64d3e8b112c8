"""`BaseModule`: the loops that all kinds of module share."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.compat.modules.executor_group import joined
from workbench.compat.modules.interface import (
    USUAL_INITIALIZER,
    USUAL_SETTINGS,
    Interface,
    refuse_sparse,
)
from workbench.compat.modules.reporting import Reporter
from workbench.data.iterators.protocol import DataBatch
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.metrics.creation import create as create_metric
from workbench.watching.watch import Watch

Callbacks = Callable[..., object] | Sequence[Callable[..., object]] | None

_STEP_METHODS = "forward_backward", "forward", "backward", "update"


class BatchEndParam(NamedTuple):
    """What a callback gets after a batch.

    Args:
        epoch: The epoch, counted from 0.
        nbatch: The batch within it, counted from 0.
        eval_metric: The metric, which has counted this batch.
        locals: The loop's variables by name, such as "self" and "data_batch".
    """

    epoch: int
    nbatch: int
    eval_metric: Any
    locals: Any


class BaseModule(Interface):
    """A network with its parameters and its optimizer. `fit`, `score` and `predict` are loops over
    the other methods, which a subclass writes.

    By hand, the order is `bind`, `init_params`, `init_optimizer`, and then for each batch
    `forward`, `backward` and `update`.

    Args:
        logger: Where `fit` reports each epoch, at the level INFO.
    """

    _watch: Watch | None = None

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Callbacks = None,
        batch_end_callback: Callbacks = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = USUAL_SETTINGS,
        eval_end_callback: Callbacks = None,
        eval_batch_end_callback: Callbacks = None,
        initializer: Any = USUAL_INITIALIZER,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
        sparse_row_id_fn: None = None,
    ) -> None:
        """Bind, initialize and train. After `wb.watch(module)`, the panels can show and steer this
        call, and Stop makes it return.

        Args:
            train_data: An iterator of batches, such as an `NDArrayIter`.
            eval_data: Another one, which is scored after each epoch.
            eval_metric: A metric, its name, or a list of those.
            epoch_end_callback: Called with the epoch, the symbol, the parameters and the
                statistics. Like each of the callbacks, it may be a list.
            batch_end_callback: Called with a `BatchEndParam` after each step.
            kvstore: As for `init_optimizer`.
            optimizer: An optimizer, or its name.
            optimizer_params: The settings for an optimizer that is given by name.
            eval_end_callback: Called with a `BatchEndParam` after `eval_data` is scored.
            eval_batch_end_callback: Called with one after each batch of `eval_data`.
            initializer: What fills the parameters that are not given.
            arg_params: Parameters to start from, by name.
            aux_params: Running statistics to start from, by name.
            allow_missing: Whether those may lack some.
            force_rebind: Bind even if the module is bound.
            force_init: Start anew even if it has parameters.
            begin_epoch: The number of the first epoch.
            num_epoch: The epoch before which to stop. It must be given.
            validation_metric: The metric for `eval_data`, if it is not `eval_metric`.
            monitor: A `mon.Monitor`.
            sparse_row_id_fn: Only None, as there are no sparse arrays.
        """
        variables = dict(locals())
        if num_epoch is None:
            raise TypeError("fit needs num_epoch, the epoch before which it stops")
        refuse_sparse(sparse_row_id_fn)
        if force_rebind or not self.binded:
            self.bind(
                data_shapes=train_data.provide_data,
                label_shapes=train_data.provide_label,
                for_training=True,
                force_rebind=force_rebind,
            )
        if monitor is not None:
            self.install_monitor(monitor)
        if force_init or arg_params or aux_params or not self.params_initialized:
            self.init_params(
                initializer=initializer,
                arg_params=arg_params,
                aux_params=aux_params,
                allow_missing=allow_missing,
                force_init=force_init,
            )
        self.init_optimizer(kvstore=kvstore, optimizer=optimizer, optimizer_params=optimizer_params)
        metric = variables["eval_metric"] = create_metric(eval_metric)
        if self._watch is not None and not self._watch._folder.is_there:  # it was deleted
            self._watch = None
        reporter = None if self._watch is None else Reporter(self._watch, metric)
        with self._watch or contextlib.nullcontext():
            for epoch in range(begin_epoch, num_epoch):
                started, variables["epoch"] = time.perf_counter(), epoch
                training = self._train_epoch(variables, reporter)
                self._log_scores(epoch, "Train", training)
                self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.perf_counter() - started)
                params = self.get_params()
                self.set_params(*params)  # the devices go on from the mean of their statistics
                call_all(epoch_end_callback, epoch, self.symbol, *params)
                validation = []
                if eval_data is not None:
                    validation = self.score(
                        eval_data,
                        metric if validation_metric is None else validation_metric,
                        batch_end_callback=eval_batch_end_callback,
                        score_end_callback=eval_end_callback,
                        epoch=epoch,
                    )
                    self._log_scores(epoch, "Validation", validation)
                train_data.reset()
                if reporter:
                    reporter.end_epoch(training, validation)
            return
        train_data.reset()  # it was stopped, and the next fit should get a whole epoch

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Callbacks = None,
        score_end_callback: Callbacks = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: None = None,
    ) -> list[tuple[str, float]]:
        """Each metric's name and value on some data. As in MXNet, the rows that pad a last batch
        count too.

        Args:
            eval_data: An iterator of batches.
            eval_metric: A metric, its name, or a list of those.
            num_batch: The most batches to take.
            batch_end_callback: Called with a `BatchEndParam` after each batch.
            score_end_callback: Called with one at the end.
            reset: Whether to start the iterator anew.
            epoch: The number that the callbacks are told.
            sparse_row_id_fn: Only None.
        """
        refuse_sparse(sparse_row_id_fn)
        eval_metric, count = create_metric(eval_metric), 0
        eval_metric.reset()
        for nbatch, eval_batch in self._predicted(eval_data, num_batch, reset):
            self._count(eval_metric, eval_batch)
            call_all(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            count += 1
        call_all(score_end_callback, BatchEndParam(epoch, count, eval_metric, locals()))
        return list(eval_metric.get_name_value())

    def iter_predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        reset: bool = True,
        sparse_row_id_fn: None = None,
    ) -> Iterator[tuple[list[NDArray], int, Any]]:
        """For each batch: its outputs without any padding, its number, and the batch itself.

        Args:
            eval_data: An iterator of batches.
            num_batch: The most batches to take.
            reset: Whether to start the iterator anew.
            sparse_row_id_fn: Only None.
        """
        refuse_sparse(sparse_row_id_fn)
        for number, batch in self._predicted(eval_data, num_batch, reset):
            pad = getattr(batch, "pad", 0) or 0
            yield [out[: len(out) - pad].copy() for out in self.get_outputs()], number, batch

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: None = None,
    ) -> Any:
        """The output for all samples, or a list if there are several outputs.

        Args:
            eval_data: An iterator of batches. For one array, the result is its first output.
            num_batch: The most batches to take.
            merge_batches: Without it, the result has a list of outputs for each batch.
            reset: Whether to start the iterator anew.
            always_output_list: Give a list even for one output.
            sparse_row_id_fn: Only None.
        """
        if isinstance(eval_data, NDArray | np.ndarray):
            data = eval_data if isinstance(eval_data, NDArray) else array(eval_data)
            self.forward(DataBatch([data], []), is_train=False)
            return self.get_outputs()[0].copy()
        if not hasattr(eval_data, "provide_data"):
            raise ValueError(f"predict takes an array or an iterator, not {eval_data!r:.60}")
        predicted = self.iter_predict(eval_data, num_batch, reset, sparse_row_id_fn)
        batches = [outputs for outputs, _, _ in predicted]
        if not (merge_batches and batches):
            return batches
        if len(set(map(len, batches))) > 1:
            raise ValueError("The batches differ in their outputs; use merge_batches=False")
        merged = [joined(parts, 0) for parts in zip(*batches, strict=True)]
        return merged if always_output_list or len(merged) > 1 else merged[0]

    def _train_epoch(
        self, variables: dict[str, Any], reporter: Reporter | None
    ) -> list[tuple[str, float]]:
        """`variables` are those of `fit`, which its callbacks may look at."""
        metric, monitor = variables["eval_metric"], variables["monitor"]
        callbacks, batches = variables["batch_end_callback"], iter(variables["train_data"])
        step = self._step if self._has_usual_step() else self._step_by_calls
        metric.reset()
        if (batch := next(batches, None)) is None:
            raise ValueError("train_data has no batches left. If it was used before, reset it")
        for number in itertools.count():
            variables["nbatch"], variables["data_batch"] = number, batch
            if monitor is not None:
                monitor.tic()
            step(batch)
            if reporter:
                reporter.before_step()
            self._count(metric, batch)
            latest = reporter.scores_of_step() if reporter else {}
            if monitor is not None:
                monitor.toc_print()
            # An iterator may use one batch's memory for the next, so it is asked only now.
            if (batch := next(batches, None)) is None:
                scores = list(metric.get_global_name_value())  # before a callback resets it
            else:
                self.prepare(batch)
            if callbacks is not None:
                call_all(callbacks, BatchEndParam(variables["epoch"], number, metric, variables))
            if reporter:
                reporter.end_step(latest)
            if batch is None:
                break
        return scores

    def _step_by_calls(self, batch: Any) -> None:
        self.forward_backward(batch)
        self.update()

    def _step(self, batch: Any) -> None:
        """The same as `_step_by_calls`, in whichever way is quickest."""
        self._step_by_calls(batch)

    def _has_usual_step(self) -> bool:
        """False if a program has put a method of its own in the way, as for clipping gradients."""
        owners = (getattr(getattr(self, name), "__module__", "") for name in _STEP_METHODS)
        return all(str(owner).startswith(__package__) for owner in owners)

    def _count(self, metric: Any, batch: Any) -> None:
        if isinstance(batch, list):
            self.update_metric(metric, [part.label for part in batch], pre_sliced=True)
        else:
            self.update_metric(metric, batch.label)

    def _predicted(self, data: Any, most: int | None, reset: bool) -> Iterator[tuple[int, Any]]:
        """Each batch with its number, after its forward pass."""
        self._require("binded", "params_initialized")
        if reset:
            data.reset()
        for number, batch in enumerate(itertools.islice(data, most)):
            self.prepare(batch)
            self.forward(batch, is_train=False)
            yield number, batch

    def _log_scores(self, epoch: int, split: str, scores: Sequence[tuple[str, float]]) -> None:
        for name, value in scores:
            self.logger.info("Epoch[%d] %s-%s=%f", epoch, split, name, value)


def call_all(callbacks: Callbacks, *arguments: Any) -> None:
    for callback in [callbacks] if callable(callbacks) else callbacks or ():
        callback(*arguments)

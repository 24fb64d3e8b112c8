"""`BaseModule`: the loops that all kinds of module share."""

import contextlib
import itertools
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.base.errors import Unsupported
from workbench.base.files import PathLike
from workbench.compat.modules.executor_group import joined
from workbench.compat.modules.reporting import Reporter
from workbench.compat.modules.weights import Arrays
from workbench.data.iterators.protocol import DataBatch
from workbench.eager import storage
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.graph.symbol import Symbol
from workbench.metrics.creation import create as create_metric
from workbench.optim.initializers import Uniform
from workbench.watching.watch import Watch

Callbacks = Callable[..., object] | Sequence[Callable[..., object]] | None
Shapes = Sequence[Any]
"""A `DataDesc`, or a name and a shape, for each input."""

USUAL_INITIALIZER, USUAL_SETTINGS = Uniform(0.01), (("learning_rate", 0.01),)

_STAGES = {
    "binded": "bind",
    "params_initialized": "init_params or set_params",
    "optimizer_initialized": "init_optimizer",
}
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


class BaseModule:
    """A network with its parameters and its optimizer. `fit`, `score` and `predict` are loops over
    the other methods, which a subclass writes.

    By hand, the order is `bind`, `init_params`, `init_optimizer`, and then for each batch
    `forward`, `backward` and `update`.

    Args:
        logger: Where `fit` reports each epoch, at the level INFO.
    """

    _watch: Watch | None = None

    def __init__(self, logger: Any = logging) -> None:
        self.logger = logger
        self.binded = self.params_initialized = self.optimizer_initialized = False
        self.for_training = self.inputs_need_grad = False
        self._symbol: Any = None

    @property
    def symbol(self) -> Symbol:
        """The graph."""
        symbol: Symbol = self._symbol
        return symbol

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

    def forward_backward(self, data_batch: Any) -> None:
        """Compute the outputs and the gradients, as in training.

        Args:
            data_batch: A `DataBatch`.
        """
        self.forward(data_batch, is_train=True)
        self.backward()

    def set_params(
        self,
        arg_params: Mapping[str, NDArray] | None,
        aux_params: Mapping[str, NDArray] | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copy values into the module.

        Args:
            arg_params: Parameters by name.
            aux_params: Running statistics by name.
            allow_missing: Whether some may be left out, and so stay as they are.
            force_init: Without it, a module that has parameters keeps them.
            allow_extra: With `allow_missing`, a name that the graph lacks may be a misspelling,
                and is refused unless this is set.
        """
        self.init_params(
            initializer=None,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
            allow_extra=allow_extra,
        )

    def save_params(self, fname: PathLike) -> None:
        """Write the parameters and statistics.

        Args:
            fname: A `.params` file.
        """
        storage.save(fname, labelled(*self.get_params()))

    def load_params(self, fname: PathLike) -> None:
        """Read the parameters and statistics.

        Args:
            fname: A file from `save_params` or from a checkpoint.
        """
        self.set_params(*read_params(fname))

    def prepare(self, data_batch: Any, sparse_row_id_fn: None = None) -> None:
        """The loops call this before they use a batch, for a subclass that must get ready.

        Args:
            data_batch: The batch.
            sparse_row_id_fn: Only None.
        """
        refuse_sparse(sparse_row_id_fn)

    def bind(
        self,
        data_shapes: Shapes,
        label_shapes: Shapes | None = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: Any = "write",
    ) -> None:
        """Make the arrays for batches of some shape. Later batches may have other shapes.

        Args:
            data_shapes: A name and a shape for each input, as in an iterator's `provide_data`.
            label_shapes: The same for the labels.
            for_training: Whether there will be gradients.
            inputs_need_grad: Whether the inputs get gradients too.
            force_rebind: Bind even if the module is bound. It keeps its parameters.
            shared_module: A module whose parameters and optimizer this one is to use.
            grad_req: "write", "add" or "null"; or a list or a dict of those for the arguments.
        """
        raise self._lacks("bind")

    def init_params(
        self,
        initializer: Any = USUAL_INITIALIZER,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Give the parameters and statistics their first values.

        Args:
            initializer: What fills those that are not given.
            arg_params: Parameters by name.
            aux_params: Running statistics by name.
            allow_missing: Whether those may lack some.
            force_init: Without it, a module that has parameters keeps them.
            allow_extra: As for `set_params`. With an initializer, further names are passed over.
        """
        raise self._lacks("init_params")

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = USUAL_SETTINGS,
        force_init: bool = False,
    ) -> None:
        """Choose the optimizer.

        Args:
            kvstore: A local store, its name, or None. The devices' gradients are added up in any
                case.
            optimizer: An optimizer, or its name. One made from a name divides the gradients by
                the batch size, unless it is given a `rescale_grad`.
            optimizer_params: The settings that go with a name.
            force_init: Without it, a module that has an optimizer keeps that.
        """
        raise self._lacks("init_optimizer")

    def get_params(self) -> tuple[Arrays, Arrays]:
        """The parameters and the running statistics by name, on the CPU. As in MXNet, a later call
        writes into the same arrays, so copy those that are to last."""
        raise self._lacks("get_params")

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Compute the outputs.

        Args:
            data_batch: A `DataBatch`, or anything with a list of arrays as its `data`.
            is_train: Whether dropout and batch normalization train. By default, `for_training`.
        """
        raise self._lacks("forward")

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        """Compute the gradients of the last forward pass.

        Args:
            out_grads: The gradients of the outputs, unless those are losses.
        """
        raise self._lacks("backward")

    def update(self) -> None:
        """Let the optimizer apply the gradients."""
        raise self._lacks("update")

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The outputs of the last forward pass, which the next one overwrites.

        Args:
            merge_multi_context: Without it, each output is a list of the devices' parts.
        """
        raise self._lacks("get_outputs")

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the inputs, if the module was bound with `inputs_need_grad`.

        Args:
            merge_multi_context: Without it, each is a list of the devices' parts.
        """
        raise self._lacks("get_input_grads")

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The arrays of the `state_names`.

        Args:
            merge_multi_context: Without it, each is a list of the devices' parts.
        """
        return []

    def set_states(self, states: Sequence[Any] | None = None, value: float | None = None) -> None:
        """Fill the arrays of the `state_names`, from one of the two arguments.

        Args:
            states: For each, an array or a list of the devices' parts.
            value: One number for all.
        """
        if states or value:
            raise ValueError(f"A {type(self).__name__} has no states")

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Count the outputs of the last forward pass.

        Args:
            eval_metric: The metric.
            labels: A list of arrays, such as a batch's `label`.
            pre_sliced: Whether there is one such list for each device.
        """
        raise self._lacks("update_metric")

    def install_monitor(self, mon: Any) -> None:
        """Show the values within the graph to a monitor.

        Args:
            mon: A `mon.Monitor`.
        """
        raise self._lacks("install_monitor")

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

    def _require(self, *stages: str) -> None:
        for stage in stages:
            if not getattr(self, stage):
                raise RuntimeError(f"The module is not ready for this: call {_STAGES[stage]} first")

    def _is_done(self, stage: str, is_forced: bool) -> bool:
        """Whether a call is to be passed over, which is logged."""
        if is_passed_over := bool(getattr(self, stage)) and not is_forced:
            self.logger.warning("The module has had its %s, so this one is ignored", _STAGES[stage])
        return is_passed_over

    def _lacks(self, method: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {method}")


def call_all(callbacks: Callbacks, *arguments: Any) -> None:
    for callback in [callbacks] if callable(callbacks) else callbacks or ():
        callback(*arguments)


def refuse_sparse(sparse_row_id_fn: object) -> None:
    if sparse_row_id_fn is not None:
        raise Unsupported(
            "sparse_row_id_fn is for sparse arrays, which the workbench lacks. Leave it out, and "
            "use dense parameters."
        )


def labelled(arg_params: Mapping[str, Any], aux_params: Mapping[str, Any]) -> dict[str, Any]:
    """Under their names in a `.params` file."""
    both = {"arg": arg_params, "aux": aux_params}
    return {f"{kind}:{name}": a for kind, arrays in both.items() for name, a in arrays.items()}


def unlabelled(arrays: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The inverse of `labelled`."""
    args, auxs = (
        {name.removeprefix(kind): a for name, a in arrays.items() if name.startswith(kind)}
        for kind in ("arg:", "aux:")
    )
    return args, auxs


def read_params(fname: PathLike) -> tuple[Arrays, Arrays]:
    arrays = storage.load(fname) or {}
    if not isinstance(arrays, dict) or sum(map(len, found := unlabelled(arrays))) < len(arrays):
        raise ValueError(f"{fname} is no module's: each name must begin with 'arg:' or 'aux:'")
    return found

"""`FeedForward`, which came before `Module`, and here is a front for one."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from workbench.backend.devices import Device, current_context
from workbench.backend.transfers import to_host
from workbench.base.files import PathLike
from workbench.compat.modules.base import BaseModule, BatchEndParam, Callbacks, call_all
from workbench.compat.modules.bucketing import BucketingModule
from workbench.compat.modules.interface import USUAL_INITIALIZER
from workbench.compat.modules.module import Module
from workbench.data.iterators.in_memory import NDArrayIter
from workbench.eager.ndarray import NDArray
from workbench.graph.checkpoint_files import load_checkpoint, save_checkpoint
from workbench.graph.symbol import Symbol
from workbench.metrics.creation import create as create_metric


class FeedForward:
    """A network with the settings for its training, and afterwards its parameters.

    Args:
        symbol: The graph, or a function that gives one for a bucket's key.
        ctx: A device, or a list of those among which each batch is shared.
        num_epoch: The epoch before which `fit` stops.
        epoch_size: The batches in an epoch, if that is not one pass over the data.
        optimizer: An optimizer, or its name.
        initializer: What fills the parameters that are not given.
        numpy_batch_size: The batch size for data that comes as an array.
        arg_params: Parameters to start from, by name.
        aux_params: Running statistics to start from, by name.
        allow_extra_params: Ignored, as names that the graph lacks are always passed over.
        begin_epoch: The number of the first epoch.
        **kwargs: The optimizer's settings, such as `learning_rate`.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=(200, 2))
        >>> scores = wb.sym.FullyConnected(wb.sym.Variable("data"), num_hidden=2)
        >>> net = wb.sym.SoftmaxOutput(scores, name="softmax")
        >>> model = wb.model.FeedForward.create(net, x, x[:, 0] > 0, num_epoch=2, learning_rate=1)
        >>> model.predict(x).shape
        (200, 2)
    """

    def __init__(
        self,
        symbol: Symbol | Callable[[Any], Symbol],
        ctx: Device | Sequence[Device] | None = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = USUAL_INITIALIZER,
        numpy_batch_size: int = 128,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        self.symbol: Any = symbol if isinstance(symbol, Symbol) else None
        self.sym_gen = None if isinstance(symbol, Symbol) else symbol
        self.ctx = list(ctx) if isinstance(ctx, Sequence) else [ctx or current_context()]
        self.num_epoch, self.epoch_size, self.begin_epoch = num_epoch, epoch_size, begin_epoch
        self.optimizer, self.kwargs, self.initializer = optimizer, kwargs, initializer
        self.numpy_batch_size = numpy_batch_size
        self.arg_params, self.aux_params = arg_params, aux_params
        self._predicting: Module | None = None

    @classmethod
    def create(
        cls,
        symbol: Symbol | Callable[[Any], Symbol],
        X: Any,
        y: Any = None,
        ctx: Device | Sequence[Device] | None = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = USUAL_INITIALIZER,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Callbacks = None,
        batch_end_callback: Callbacks = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Sequence[float] | None = None,
        eval_end_callback: Callbacks = None,
        eval_batch_end_callback: Callbacks = None,
        **kwargs: Any,
    ) -> Self:
        """Make a model and train it.

        Args:
            symbol: As for `FeedForward`, like the arguments from `ctx` to `initializer`.
            X: As for `fit`, like `y` and the arguments from `eval_data` on.
            y: The labels, if `X` is an array.
            ctx: The devices.
            num_epoch: The number of epochs.
            epoch_size: The batches in an epoch.
            optimizer: An optimizer, or its name.
            initializer: What fills the parameters.
            eval_data: What is scored after each epoch.
            eval_metric: The metric.
            epoch_end_callback: Called after each epoch.
            batch_end_callback: Called after each step.
            kvstore: A local store, or its name.
            logger: Where each epoch is reported.
            work_load_list: The devices' shares of a batch.
            eval_end_callback: Called after `eval_data` is scored.
            eval_batch_end_callback: Called after each of its batches.
            **kwargs: Further arguments of `FeedForward`, and the optimizer's settings.
        """
        model = cls(symbol, ctx, num_epoch, epoch_size, optimizer, initializer, **kwargs)
        scoring = eval_data, eval_metric, epoch_end_callback, batch_end_callback
        callbacks = eval_end_callback, eval_batch_end_callback
        model.fit(X, y, *scoring, kvstore, logger, work_load_list, None, *callbacks)
        return model

    @classmethod
    def load(
        cls,
        prefix: PathLike,
        epoch: int,
        ctx: Device | Sequence[Device] | None = None,
        **kwargs: Any,
    ) -> Self:
        """The model of a checkpoint. Its `fit` goes on from that epoch.

        Args:
            prefix: The start of the files' names.
            epoch: The number in the name of the `.params` file.
            ctx: The devices.
            **kwargs: Further arguments of `FeedForward`.
        """
        symbol, args, auxs = load_checkpoint(prefix, epoch)
        return cls(symbol, ctx, arg_params=args, aux_params=auxs, begin_epoch=epoch, **kwargs)

    def save(
        self, prefix: PathLike, epoch: int | None = None, remove_amp_cast: bool = True
    ) -> None:
        """Write a checkpoint.

        Args:
            prefix: The start of the files' names.
            epoch: The number in the name of the `.params` file. By default it is `num_epoch`.
            remove_amp_cast: Ignored, as the workbench adds no such casts.
        """
        if (epoch := self.num_epoch if epoch is None else epoch) is None:
            raise TypeError("save needs an epoch, as the model has no num_epoch")
        save_checkpoint(prefix, epoch, self.symbol, *self._trained())

    def fit(
        self,
        X: Any,
        y: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Callbacks = None,
        batch_end_callback: Callbacks = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Sequence[float] | None = None,
        monitor: Any = None,
        eval_end_callback: Callbacks = None,
        eval_batch_end_callback: Callbacks = None,
    ) -> None:
        """Train, from the parameters that the model has, if any.

        Args:
            X: An iterator of batches, or an array of samples.
            y: The labels, if `X` is an array.
            eval_data: What is scored after each epoch: an iterator, or samples and labels.
            eval_metric: A metric, its name, or a list of those.
            epoch_end_callback: Called with the epoch, the symbol, the parameters and the
                statistics. Like each of the callbacks, it may be a list.
            batch_end_callback: Called with a `BatchEndParam` after each step. Here its `nbatch`
                counts from 1.
            kvstore: A local store, or its name.
            logger: Where each epoch is reported, at the level INFO.
            work_load_list: The devices' shares of a batch, if they are not equal.
            monitor: A `mon.Monitor`.
            eval_end_callback: Called with a `BatchEndParam` after `eval_data` is scored.
            eval_batch_end_callback: Called with one after each batch of `eval_data`.
        """
        if y is None and not hasattr(X, "provide_data"):
            raise ValueError("To train on an array, fit needs its labels as y")
        batches = self._batches(X, y, shuffle=True, last_batch_handle="roll_over")
        module = self._learning(batches, logger=logger or logging, work_load_list=work_load_list)
        if isinstance(eval_data, list | tuple):
            eval_data = self._batches(*eval_data)
        if batches is X:
            batches.reset()

        def after_batch(param: BatchEndParam) -> None:
            call_all(batch_end_callback, param._replace(nbatch=param.nbatch + 1))

        module.bind(batches.provide_data, batches.provide_label)
        module.init_params(self.initializer, self.arg_params, self.aux_params, allow_missing=True)
        self.arg_params, self.aux_params = module.get_params()  # each epoch's end updates these
        module.fit(
            batches if self.epoch_size is None else _Epochs(batches, self.epoch_size),
            eval_data,
            eval_metric,
            epoch_end_callback,
            None if batch_end_callback is None else after_batch,
            kvstore,
            self.optimizer,
            self.kwargs,
            eval_end_callback,
            eval_batch_end_callback,
            begin_epoch=self.begin_epoch,
            num_epoch=self.num_epoch,
            monitor=monitor,
        )

    def predict(
        self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True
    ) -> Any:
        """The output as a NumPy array, or a list if there are several outputs.

        Args:
            X: An iterator of batches, or an array of samples.
            num_batch: The most batches to take.
            return_data: Whether to return the outputs, the inputs and the labels.
            reset: Whether to start the iterator anew.
        """
        batches = self._batches(X)
        found: tuple[list[Any], ...] = [], [], []
        for outputs, _, batch in self._ready_for(batches).iter_predict(batches, num_batch, reset):
            found[0].append([output.asnumpy() for output in outputs])
            if return_data:
                for kept, arrays in zip(found[1:], (batch.data, batch.label or ()), strict=True):
                    kept.append([a.asnumpy()[: len(a) - (batch.pad or 0)] for a in arrays])
        whole = [list(map(np.concatenate, zip(*parts, strict=True))) for parts in found]
        results = tuple(arrays[0] if len(arrays) == 1 else arrays for arrays in whole)
        return results if return_data else results[0]

    def score(
        self,
        X: Any,
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Callbacks = None,
        reset: bool = True,
    ) -> Any:
        """The metric's value, or a list of values for several metrics.

        Args:
            X: An iterator of batches with labels.
            eval_metric: A metric, its name, or a list of those.
            num_batch: The most batches to take.
            batch_end_callback: Called with a `BatchEndParam` after each batch.
            reset: Whether to start the iterator anew.
        """
        if not getattr(X, "provide_label", None):
            raise ValueError("score needs labels: give it an iterator such as NDArrayIter(x, y)")
        metric = create_metric(eval_metric)
        self._ready_for(X).score(X, metric, num_batch, batch_end_callback, reset=reset)
        return metric.get()[1]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_predicting": None}

    def _trained(self) -> tuple[Mapping[str, NDArray], Mapping[str, NDArray]]:
        if self.arg_params is None:
            raise RuntimeError("The model has no parameters yet: call fit first")
        return self.arg_params, self.aux_params or {}

    def _batches(self, x: Any, y: Any = None, **options: Any) -> Any:
        if hasattr(x, "provide_data"):
            return x
        if y is not None and (y := to_host(y)).shape[1:] == (1,):
            y = y[:, 0]
        return NDArrayIter(to_host(x), y, min(len(x), self.numpy_batch_size), **options)

    def _learning(self, batches: Any, **options: Any) -> BaseModule:
        names = _names(batches.provide_data), _names(batches.provide_label)
        if (sym_gen := self.sym_gen) is None:
            return Module(self.symbol, *names, context=self.ctx, **options)
        key = batches.default_bucket_key
        module = BucketingModule(lambda k: (sym_gen(k), *names), key, context=self.ctx, **options)
        self.symbol = module.symbol
        return module

    def _ready_for(self, batches: Any) -> Module:
        """A module that predicts with the parameters as they now are."""
        module, names = self._predicting, _names(batches.provide_data)
        labels = getattr(batches, "provide_label", None)
        if module is None or (module.symbol, module.data_names) != (self.symbol, names):
            unfed = [name for name in self.symbol.list_arguments() if name.endswith("label")]
            module = Module(self.symbol, names, [*_names(labels), *unfed], context=self.ctx[0])
            module.bind(batches.provide_data, labels, for_training=False)
        module.reshape(batches.provide_data, labels)
        module.set_params(*self._trained())
        self._predicting = module
        return module


class _Epochs:
    """Passes of `size` batches, each of which goes on where the last one ended."""

    def __init__(self, batches: Any, size: int) -> None:
        self._size, self._endless = size, self._without_end(batches)

    def __iter__(self) -> Iterator[Any]:
        return (batch for _, batch in zip(range(self._size), self._endless, strict=False))

    def reset(self) -> None:
        pass

    @staticmethod
    def _without_end(batches: Any) -> Iterator[Any]:
        while (first := next(remaining := iter(batches), None)) is not None:
            yield first
            yield from iter(lambda: next(remaining, None), None)
            batches.reset()


def _names(shapes: Sequence[Any] | None) -> list[str]:
    return [name for name, *_ in shapes or ()]

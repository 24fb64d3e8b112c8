"""`BucketingModule`: a graph for each length of sequence, and one set of parameters."""

import logging
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import Device
from workbench.base.files import PathLike
from workbench.compat.modules.base import BaseModule
from workbench.compat.modules.interface import USUAL_INITIALIZER, USUAL_SETTINGS, Shapes
from workbench.compat.modules.module import Module
from workbench.compat.modules.weights import Arrays, read_params
from workbench.data.iterators.protocol import DataDesc
from workbench.eager import storage
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.graph.naming import NameManager
from workbench.graph.symbol import Symbol

SymbolMaker = Callable[[Any], tuple[Symbol, Any, Any]]


def _of_default_bucket(name: str) -> Any:
    return property(
        lambda self: getattr(self._default, name),
        lambda self, value: setattr(self._default, name, value),
        doc=f"`{name}` of the default bucket, which holds for all.",
    )


class BucketingModule(BaseModule):
    """Takes each batch through the graph that its `bucket_key` calls for, which is made when it is
    first needed. All graphs share the parameters of the default one.

    Args:
        sym_gen: Given a key, it returns the symbol, its `data_names` and its `label_names`.
        default_bucket_key: That of a graph which has all the parameters.
        logger: Where `fit` reports each epoch, at the level INFO.
        context: A device, or a list of those among which each batch is shared.
        work_load_list: The devices' shares of a batch, if they are not equal.
        fixed_param_names: Parameters that do not learn.
        state_names: Variables that are neither inputs nor parameters, but filled by `set_states`.
        group2ctxs: Ignored, as each device computes the whole graph. The results are the same.
        compression_params: Only None, as gradients are never compressed.

    Examples:
        >>> cell = wb.rnn.GRUCell(8)
        >>> def sym_gen(length):
        ...     words = wb.sym.Embedding(wb.sym.Variable("data"), input_dim=5, output_dim=4)
        ...     outputs, _ = cell.unroll(length, words, merge_outputs=True)
        ...     scores = wb.sym.FullyConnected(outputs, num_hidden=5, flatten=False)
        ...     loss = wb.sym.SoftmaxOutput(scores, preserve_shape=True, name="softmax")
        ...     return loss, ["data"], ["softmax_label"]
        >>> batches = wb.rnn.BucketSentenceIter([[1, 2], [3, 4, 1]] * 4, 4, invalid_label=0)
        >>> module = wb.mod.BucketingModule(sym_gen, batches.default_bucket_key)
        >>> module.fit(batches, eval_metric=wb.metric.Perplexity(0), num_epoch=1)
    """

    binded = _of_default_bucket("binded")
    params_initialized = _of_default_bucket("params_initialized")
    optimizer_initialized = _of_default_bucket("optimizer_initialized")
    for_training = _of_default_bucket("for_training")
    inputs_need_grad = _of_default_bucket("inputs_need_grad")

    def __init__(
        self,
        sym_gen: SymbolMaker,
        default_bucket_key: Hashable = None,
        logger: Any = logging,
        context: Device | Sequence[Device] | None = None,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: None = None,
    ) -> None:
        if default_bucket_key is None:
            raise TypeError(
                "A BucketingModule needs default_bucket_key, such as the longest length"
            )
        self._sym_gen, self._default_bucket_key = sym_gen, default_bucket_key
        self._new_module = partial(
            Module,
            logger=logger,
            context=context,
            work_load_list=work_load_list,
            state_names=state_names,
            compression_params=compression_params,
        )
        self._default = self._curr_module = self._new_module(
            *self._graph_for(default_bucket_key), fixed_param_names=fixed_param_names
        )
        self._buckets = {default_bucket_key: self._default}
        super().__init__(logger)

    @classmethod
    def load(
        cls,
        prefix: PathLike,
        epoch: int,
        sym_gen: SymbolMaker | None = None,
        default_bucket_key: Hashable = None,
        **kwargs: Any,
    ) -> Self:
        """A module with the parameters of a checkpoint. It has yet to be bound.

        Args:
            prefix: The start of the files' names.
            epoch: The number in the name of the `.params` file.
            sym_gen: What makes the graphs. It must be given.
            default_bucket_key: That of a graph which has all the parameters.
            **kwargs: Further arguments of `BucketingModule`.
        """
        params = read_params(f"{prefix}-{epoch:04d}.params")
        return cls.load_dict({}, sym_gen, default_bucket_key, *params, **kwargs)

    @classmethod
    def load_dict(
        cls,
        sym_dict: Mapping[Hashable, Symbol] | None = None,
        sym_gen: SymbolMaker | None = None,
        default_bucket_key: Hashable = None,
        arg_params: Arrays | None = None,
        aux_params: Arrays | None = None,
        **kwargs: Any,
    ) -> Self:
        """A module with some graphs and parameters that are at hand. It has yet to be bound.

        Args:
            sym_dict: Graphs by key, which take the place of those from `sym_gen`.
            sym_gen: What makes the other graphs. It must be given.
            default_bucket_key: That of a graph which has all the parameters.
            arg_params: The parameters by name. They must be given.
            aux_params: The running statistics by name.
            **kwargs: Further arguments of `BucketingModule`.
        """
        if sym_gen is None or arg_params is None:
            raise TypeError("To load a BucketingModule, give it sym_gen and the parameters")

        def graph_for(key: Hashable) -> tuple[Symbol, Any, Any]:
            symbol, data_names, label_names = sym_gen(key)
            return (sym_dict or {}).get(key, symbol), data_names, label_names

        module = cls(graph_for, default_bucket_key, **kwargs)
        module._default._take_values(arg_params, aux_params or {})
        return module

    def save_checkpoint(self, prefix: PathLike, epoch: int, remove_amp_cast: bool = False) -> None:
        """Write the parameters, and `PREFIX-KEY-symbol.json` for each bucket so far.

        Args:
            prefix: The start of the files' names.
            epoch: The number in the name of the `.params` file.
            remove_amp_cast: Ignored, as the workbench adds no such casts.
        """
        self.save_params(f"{prefix}-{epoch:04d}.params")
        for key, module in self._buckets.items():
            module.symbol.save(f"{prefix}-{key}-symbol.json")
        if all(isinstance(key, Integral) for key in self._buckets):  # MXNet reads them from here
            storage.save(f"{prefix}.buckets", array(list(self._buckets), dtype=np.int32))

    def switch_bucket(
        self, bucket_key: Hashable, data_shapes: Shapes, label_shapes: Shapes | None = None
    ) -> None:
        """Make a bucket the current one. `forward` does so by itself.

        Args:
            bucket_key: Its key.
            data_shapes: A name and a shape for each input, in case the bucket is new.
            label_shapes: The same for the labels.
        """
        if bucket_key not in self._buckets:
            if data_shapes is None:
                raise ValueError(f"The first batch of bucket {bucket_key!r} needs provide_data")
            default, (symbol, *names) = self._default, self._graph_for(bucket_key)
            fixed = [name for name in default._variables.fixed if name in symbol.list_arguments()]
            module = self._new_module(symbol, *names, fixed_param_names=fixed)
            purposes = self.for_training, self.inputs_need_grad
            module.bind(data_shapes, label_shapes, *purposes, False, default, default._grad_req)
            module.install_monitor(default._bound.monitor)
            self._buckets[bucket_key] = module
        self._curr_module = self._buckets[bucket_key]

    @property
    def symbol(self) -> Symbol:
        """The graph of the current bucket."""
        return self._curr_module.symbol

    @property
    def data_names(self) -> list[str]:
        """The names of its inputs."""
        return self._curr_module.data_names

    @property
    def output_names(self) -> list[str]:
        """The names of its outputs."""
        return self._curr_module.output_names

    @property
    def data_shapes(self) -> list[DataDesc]:
        """The inputs for which it is bound."""
        return self._curr_module.data_shapes

    @property
    def label_shapes(self) -> list[DataDesc] | None:
        """The labels for which it is bound, if any."""
        return self._curr_module.label_shapes

    @property
    def output_shapes(self) -> list[tuple[str, Shape]]:
        """The name and the shape of each of its outputs."""
        return self._curr_module.output_shapes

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
        if not self._is_done("binded", force_rebind):
            shared = getattr(shared_module, "_default", shared_module)
            purposes = for_training, inputs_need_grad
            self._default.bind(data_shapes, label_shapes, *purposes, True, shared, grad_req)
            self._buckets = {self._default_bucket_key: self._default}
            self._curr_module = self._default

    def init_params(
        self,
        initializer: Any = USUAL_INITIALIZER,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        options = allow_missing, force_init, allow_extra
        self._default.init_params(initializer, arg_params, aux_params, *options)

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = USUAL_SETTINGS,
        force_init: bool = False,
    ) -> None:
        self._default.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
        for module in self._buckets.values():
            module.borrow_optimizer(self._default)

    def get_params(self) -> tuple[Arrays, Arrays]:
        return self._default.get_params()

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._module_for(data_batch).forward(data_batch, is_train)

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        self._curr_module.backward(out_grads)

    def update(self) -> None:
        self._curr_module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_input_grads(merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_states(merge_multi_context)

    def set_states(self, states: Sequence[Any] | None = None, value: float | None = None) -> None:
        self._curr_module.set_states(states, value)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._curr_module.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        for module in self._buckets.values():
            module.install_monitor(mon)

    def _step(self, batch: Any) -> None:
        self._module_for(batch)._step(batch)

    def _module_for(self, batch: Any) -> Module:
        self._require("binded", "params_initialized")
        key, data, labels = (
            getattr(batch, name, None) for name in ("bucket_key", "provide_data", "provide_label")
        )
        self.switch_bucket(self._default_bucket_key if key is None else key, data, labels)  # type: ignore[arg-type]
        return self._curr_module

    def _graph_for(self, key: Hashable) -> tuple[Symbol, Any, Any]:
        with NameManager():  # so that layers without a name have the same one in each graph
            return self._sym_gen(key)

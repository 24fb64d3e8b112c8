"""`Module`: one graph, on one device or several."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from workbench.backend.arrays import Shape
from workbench.backend.devices import Device, as_device, cpu, current_context
from workbench.base.files import PathLike, write_atomically
from workbench.base.notes import warn
from workbench.compat.modules import kvstore as stores
from workbench.compat.modules.base import BaseModule
from workbench.compat.modules.binding import Binding, described
from workbench.compat.modules.executor_group import (
    ExecutorGroup,
    Layout,
    joined,
    split,
)
from workbench.compat.modules.interface import USUAL_INITIALIZER, USUAL_SETTINGS, Shapes
from workbench.compat.modules.updating import Updating
from workbench.compat.modules.variables import Variables
from workbench.compat.modules.weights import Arrays, Weights
from workbench.data.iterators.protocol import DataDesc
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray
from workbench.graph.checkpoint_files import load_checkpoint, save_checkpoint
from workbench.graph.symbol import Symbol
from workbench.optim.initializers import InitDesc
from workbench.optim.optimizer import OPTIMIZERS, Optimizer
from workbench.optim.updater import Updater

_READY = "binded", "params_initialized"


class Module(BaseModule):
    """A symbol with its parameters and its optimizer.

    On one device and with a built-in optimizer, each step of `fit` is one compiled plan.

    Args:
        symbol: The graph. For `fit`, its outputs are losses such as `SoftmaxOutput`.
        data_names: The variables that are inputs.
        label_names: The variables that are labels.
        logger: Where `fit` reports each epoch, at the level INFO.
        context: A device, or a list of those among which each batch is shared.
        work_load_list: The devices' shares of a batch, if they are not equal.
        fixed_param_names: Parameters that do not learn.
        state_names: Variables that are neither inputs nor parameters, but filled by `set_states`.
        group2ctxs: Ignored, as each device computes the whole graph. The results are the same.
        compression_params: Only None, as gradients are never compressed.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=(200, 2))
        >>> batches = wb.io.NDArrayIter(x, x[:, 0] > x[:, 1], batch_size=20)
        >>> scores = wb.sym.FullyConnected(wb.sym.Variable("data"), num_hidden=2)
        >>> module = wb.mod.Module(wb.sym.SoftmaxOutput(scores, name="softmax"))
        >>> module.fit(batches, optimizer_params={"learning_rate": 0.5}, num_epoch=5)
        >>> dict(module.score(batches, "acc"))["accuracy"] > 0.9
        True
        >>> module.predict(batches).shape
        (200, 2)
    """

    def __init__(
        self,
        symbol: Symbol,
        data_names: Sequence[str] | None = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: Any = logging,
        context: Device | Sequence[Device] | None = None,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: None = None,
    ) -> None:
        super().__init__(logger)
        if not isinstance(symbol, Symbol):
            raise TypeError(f"A Module takes a symbol, not {type(symbol).__name__}")
        stores.refuse_compression(compression_params)
        self._symbol = symbol
        self._variables = Variables(symbol, data_names, label_names, state_names, fixed_param_names)
        self._context = (
            list(context) if isinstance(context, Sequence) else [context or current_context()]
        )
        self._shares = list(work_load_list or [1] * len(self._context))
        if not self._context or len(self._shares) != len(self._context):
            raise ValueError(f"work_load_list needs a share for each device of {self._context}")
        self._arg_params: Arrays = {}
        self._aux_params: Arrays = {}
        self._binding: Binding | None = None
        self._updating: Updating | None = None
        self._kvstore: Any = None
        self._waiting_states: bytes | None = None  # for the optimizer that is yet to come

    @classmethod
    def load(
        cls, prefix: PathLike, epoch: int, load_optimizer_states: bool = False, **kwargs: Any
    ) -> Self:
        """A module with the graph and the parameters of a checkpoint. It has yet to be bound.

        Args:
            prefix: The start of the files' names.
            epoch: The number in the name of the `.params` file.
            load_optimizer_states: Whether its optimizer is to go on from the `.states` file.
            **kwargs: Further arguments of `Module`.
        """
        symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
        module = cls(symbol, **kwargs)
        module._take_values(arg_params, aux_params)
        if load_optimizer_states:
            module._take_states(_states_file(prefix, epoch).read_bytes())
        return module

    def save_checkpoint(
        self,
        prefix: PathLike,
        epoch: int,
        save_optimizer_states: bool = False,
        remove_amp_cast: bool = True,
    ) -> None:
        """Write `PREFIX-symbol.json` and, for epoch 7, `PREFIX-0007.params`.

        Args:
            prefix: The start of the files' names.
            epoch: The number in their names.
            save_optimizer_states: Whether to write `PREFIX-0007.states` too.
            remove_amp_cast: Ignored, as the workbench adds no such casts.
        """
        if save_optimizer_states:
            self.save_optimizer_states(_states_file(prefix, epoch))
        save_checkpoint(prefix, epoch, self._symbol, *self.get_params())
        self.logger.info('Saved checkpoint to "%s-%04d.params"', prefix, epoch)

    @property
    def data_names(self) -> list[str]:
        """The names of the inputs."""
        return self._variables.data

    @property
    def label_names(self) -> list[str]:
        """The names of the labels."""
        return self._variables.labels

    @property
    def output_names(self) -> list[str]:
        """The names of the outputs."""
        return self.symbol.list_outputs()

    @property
    def data_shapes(self) -> list[DataDesc]:
        """The inputs for which it is now bound."""
        return list(self._exec_group.data)

    @property
    def label_shapes(self) -> list[DataDesc] | None:
        """The labels for which it is now bound, if any."""
        return list(self._exec_group.labels) or None

    @property
    def output_shapes(self) -> list[tuple[str, Shape]]:
        """The name and the shape of each output."""
        shapes = (output.shape for output in self._exec_group.merged_outputs())
        return list(zip(self.output_names, shapes, strict=True))

    def bind(
        self,
        data_shapes: Shapes,
        label_shapes: Shapes | None = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: "Module | None" = None,
        grad_req: Any = "write",
    ) -> None:
        if self._is_done("binded", force_rebind):
            return
        if inputs_need_grad and not for_training:
            raise ValueError("inputs_need_grad needs for_training")
        variables, data, labels = self._variables, described(data_shapes), described(label_shapes)
        variables.check_data(data)
        variables.params = [name for name in variables.params if name not in dict(labels)]
        requests = variables.requests(grad_req if for_training else "null", inputs_need_grad)
        layout = Layout(self._symbol, self._context, self._shares, variables.params, requests)
        group = ExecutorGroup(layout, weights := self._weights_for(shared_module), data, labels)
        if self.params_initialized and not weights.is_complete:  # they were loaded
            weights.assign(variables.chosen(self._arg_params, self._aux_params, False))
        weights.is_complete = True
        self._arg_params, self._aux_params = weights.on_host()
        self._binding = Binding(group, variables.states, self._binding and self._binding.monitor)
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.binded, self._grad_req = True, grad_req
        if shared_module is not None:
            self.params_initialized = True
            if shared_module.optimizer_initialized:
                self.borrow_optimizer(shared_module)

    def reshape(self, data_shapes: Shapes, label_shapes: Shapes | None = None) -> None:
        """Get ready for batches of other shapes. `forward` does so by itself.

        Args:
            data_shapes: A name and a shape for each input.
            label_shapes: The same for the labels.
        """
        self._variables.check_data(data := described(data_shapes))
        self._bound.reshape(data, described(label_shapes))

    def get_params(self) -> tuple[Arrays, Arrays]:
        self._require("params_initialized")
        if self.binded:
            self._exec_group.weights.on_host()
        return self._arg_params, self._aux_params

    def init_params(
        self,
        initializer: Any = USUAL_INITIALIZER,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self.params_initialized and not force_init:
            warn("The module has parameters, and keeps them. To replace them, use force_init=True.")
            return
        weights, variables = self._exec_group.weights, self._variables
        if initializer is None:
            arg_params, aux_params = arg_params or {}, aux_params or {}
            if allow_missing and not allow_extra:
                variables.check_known(*arg_params, *aux_params)
        values = variables.chosen(arg_params, aux_params, allow_missing)
        if initializer is not None:
            for name in (*sorted(variables.params), *sorted(variables.statistics)):
                if name not in values:
                    like = weights.values[name][0]
                    values[name] = zeros(like.shape, cpu(), like.dtype)
                    initializer(InitDesc(name, dict(variables.annotations[name])), values[name])
        weights.assign(values)
        weights.on_host()
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = USUAL_SETTINGS,
        force_init: bool = False,
    ) -> None:
        self._require(*_READY)
        if self._is_done("optimizer_initialized", force_init):
            return
        store = stores.for_module(kvstore, len(self._context))
        names, rescale = dict(enumerate(self._variables.params)), 1 / self._exec_group.batch_size
        if isinstance(optimizer, str):
            given = {"rescale_grad": rescale, **dict(optimizer_params)}
            optimizer = OPTIMIZERS.create(
                optimizer, sym=self._symbol, param_idx2name=names, **given
            )
        elif not isinstance(optimizer, Optimizer):
            raise TypeError(f"optimizer must be an optimizer or its name, not {optimizer!r:.60}")
        elif optimizer.rescale_grad != rescale:
            warn(
                f"The optimizer's rescale_grad is {optimizer.rescale_grad:g}. For the mean "
                f"gradient of a batch, it would be 1/{self._exec_group.batch_size}."
            )
        optimizer.idx2name = optimizer.idx2name or names
        updating = Updating(optimizer, self._variables.params)
        if self._waiting_states is not None:
            updating.set_states(self._waiting_states, self._exec_group.weights)
        if store is not None:
            store._set_updater(updating.updater)
        self._updating, self._kvstore, self._waiting_states = updating, store, None
        self.optimizer_initialized = True

    def borrow_optimizer(self, shared_module: "Module") -> None:
        """Use another module's optimizer, with its state.

        Args:
            shared_module: That module.
        """
        shared_module._require("optimizer_initialized")
        self._updating, self._kvstore = shared_module._updating, shared_module._kvstore
        self.optimizer_initialized = True

    def save_optimizer_states(self, fname: PathLike) -> None:
        """Write what the optimizer remembers, such as its momentum.

        Args:
            fname: The file. It is safetensors, which MXNet does not read.
        """
        write_atomically(Path(fname), self._updater.get_states())

    def load_optimizer_states(self, fname: PathLike) -> None:
        """Read what `save_optimizer_states` wrote.

        Args:
            fname: The file.
        """
        self._require("optimizer_initialized")
        self._take_states(Path(fname).read_bytes())

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._require(*_READY)
        group = self._bound.load(data_batch)
        is_train = self.for_training if is_train is None else is_train
        for executor in group.execs:
            executor.forward(is_train)
        group.weights.is_ahead |= bool(is_train and self._variables.statistics)

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        self._require(*_READY)
        self._check_trainable()
        if self._exec_group.execs[0]._gradients:
            given = [out_grads] if isinstance(out_grads, NDArray) else out_grads or []
            self._exec_group.backward(given)

    def update(self) -> None:
        self._require(*_READY, "optimizer_initialized")
        assert self._updating is not None
        self._exec_group.weights.is_ahead = True
        self._updating.update(self._exec_group)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        self._require(*_READY)
        group = self._exec_group
        return group.merged_outputs() if merge_multi_context else group.outputs

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        self._require(*_READY)
        if not self.inputs_need_grad:
            raise RuntimeError("The inputs have no gradients: bind with inputs_need_grad=True")
        group = self._exec_group
        names = [desc.name for desc in group.data]
        return group.merged_gradients(names) if merge_multi_context else group.gradients(names)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        self._require(*_READY)
        states = self._exec_group.arguments(self._variables.states)
        return (
            list(map(joined, states, self._variables.state_axes)) if merge_multi_context else states
        )

    def set_states(self, states: Sequence[Any] | None = None, value: float | None = None) -> None:
        if (states is None) == (value is None):
            raise ValueError("set_states takes either states or value")
        targets = self.get_states(merge_multi_context=False)
        if states is not None and len(states) < len(targets):
            raise ValueError(f"set_states needs an array for each of {self._variables.states}")
        for number, (parts, axis) in enumerate(
            zip(targets, self._variables.state_axes, strict=True)
        ):
            if states is None:
                for part in parts:
                    part[:] = value
                continue
            given = states[number]
            sources = split(given, axis, parts) if isinstance(given, NDArray) else given
            for source, part in zip(sources, parts, strict=True):
                source.copyto(part)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        group, labels = self._exec_group, labels or []
        names = [desc.name for desc in self._label_shapes or ()] or self.label_names
        names = names or [f"label{n}" for n in range(len(labels[0] if pre_sliced else labels))]
        by_device = labels if pre_sliced else group.labels_by_device(names, labels)
        for own, executor in zip(by_device, group.execs, strict=True):
            outputs = dict(zip(group.output_names, executor.outputs, strict=True))
            eval_metric.update_dict(dict(zip(names, own, strict=False)), outputs)

    def install_monitor(self, mon: Any) -> None:
        self._bound.show_to(mon)

    @property
    def _bound(self) -> Binding:
        self._require("binded")
        assert self._binding is not None
        return self._binding

    # Programs written for MXNet read the next three, although they are private.

    @property
    def _exec_group(self) -> ExecutorGroup:
        return self._bound.group

    @property
    def _label_shapes(self) -> Sequence[DataDesc] | None:
        return (self._binding and self._binding.labels) or None

    @property
    def _optimizer(self) -> Optimizer | None:
        return self._updating.updater.optimizer if self._updating else None

    @property
    def _updater(self) -> Updater:
        self._require("optimizer_initialized")
        assert self._updating is not None
        return self._updating.updater

    def _step(self, batch: Any) -> None:
        assert self._updating is not None
        group = self._bound.load(batch)
        self._check_trainable()
        if self._bound.monitor is None and (step := self._updating.step_for(group)):
            group.weights.is_ahead = True
            step.take()
        else:
            self._step_by_calls(batch)

    def _check_trainable(self) -> None:
        if not self.for_training:
            raise RuntimeError("For gradients, bind with for_training=True and force_rebind=True")
        self._variables.check_labels(self._exec_group.fed)

    def _weights_for(self, shared_module: "Module | None") -> Weights:
        """Those of a shared module, or its own so far, or new ones."""
        if shared_module is None and not (self.binded and self.params_initialized):
            return Weights(list(map(as_device, self._context)))
        (owner := shared_module or self)._require(*_READY)
        if owner._context[: len(self._context)] != self._context:
            raise ValueError(f"The shared module is on {owner._context}, not on {self._context}")
        return owner._exec_group.weights

    def _take_values(self, arg_params: Arrays, aux_params: Arrays) -> None:
        """Now, or when it is bound."""
        if self.binded:
            self.set_params(arg_params, aux_params)
        else:
            self._arg_params, self._aux_params = dict(arg_params), dict(aux_params)
            self.params_initialized = True

    def _take_states(self, states: bytes | None) -> None:
        """Now, or when it gets an optimizer. With None, the optimizer starts anew."""
        if self._updating is None:
            self._waiting_states = states
        else:
            self._updating.set_states(states, self._exec_group.weights)


def _states_file(prefix: PathLike, epoch: int) -> Path:
    return Path(f"{prefix}-{epoch:04d}.states")

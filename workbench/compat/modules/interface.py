"""The calls from which a module's loops are made. Its kinds inherit these descriptions."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from workbench.base.errors import Unsupported
from workbench.base.files import PathLike
from workbench.compat.modules.weights import Arrays, labelled, read_params
from workbench.eager import storage
from workbench.eager.ndarray import NDArray
from workbench.graph.symbol import Symbol
from workbench.optim.initializers import Uniform

Shapes = Sequence[Any]
"""A `DataDesc`, or a name and a shape, for each input."""

USUAL_INITIALIZER, USUAL_SETTINGS = Uniform(0.01), (("learning_rate", 0.01),)

_STAGES = {
    "binded": "bind",
    "params_initialized": "init_params or set_params",
    "optimizer_initialized": "init_optimizer",
}


class Interface:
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


def refuse_sparse(sparse_row_id_fn: object) -> None:
    if sparse_row_id_fn is not None:
        raise Unsupported(
            "sparse_row_id_fn is for sparse arrays, which the workbench lacks. Leave it out, and "
            "use dense parameters."
        )

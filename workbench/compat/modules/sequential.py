"""`SequentialModule`: modules in a row."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, Self

from workbench.compat.modules.base import BaseModule
from workbench.compat.modules.interface import USUAL_INITIALIZER, USUAL_SETTINGS, Shapes
from workbench.compat.modules.weights import Arrays
from workbench.data.iterators.protocol import DataBatch
from workbench.eager.ndarray import NDArray


class SequentialModule(BaseModule):
    """Each module's outputs are the next one's inputs. One graph in one `Module` is quicker.

    Args:
        logger: Where `fit` reports each epoch, at the level INFO.
    """

    def __init__(self, logger: Any = logging) -> None:
        super().__init__(logger)
        self._modules: list[Any] = []
        self._labelled: list[Any] = []

    def add(self, module: BaseModule, take_labels: bool = False, auto_wiring: bool = False) -> Self:
        """Append a module, and return the whole row.

        Args:
            module: The module.
            take_labels: Whether it gets the labels, and its outputs count for the metric.
            auto_wiring: Ignored, as outputs always go to inputs in order, whatever their names.
        """
        self._modules.append(module)
        self._labelled += [module] * take_labels
        self.binded = self.params_initialized = self.optimizer_initialized = False
        return self

    @property
    def data_names(self) -> list[str]:
        """The names of the first module's inputs."""
        return [name for module in self._modules[:1] for name in module.data_names]

    @property
    def output_names(self) -> list[str]:
        """The names of the last module's outputs."""
        return [name for module in self._modules[-1:] for name in module.output_names]

    @property
    def data_shapes(self) -> Any:
        """The inputs for which it is bound."""
        return self._modules[0].data_shapes

    @property
    def label_shapes(self) -> Any:
        """The labels for which it is bound, if any."""
        return self._labelled[0].label_shapes if self._labelled else None

    @property
    def output_shapes(self) -> Any:
        """The name and the shape of each output."""
        return self._modules[-1].output_shapes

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
        if self._is_done("binded", force_rebind):
            return
        if shared_module is not None or not self._modules:
            raise ValueError("A SequentialModule needs modules of its own, and takes no shared one")
        for place, module in enumerate(self._modules):
            if place:
                arriving = (shape for _, shape in self._modules[place - 1].output_shapes)
                data_shapes = list(zip(module.data_names, arriving, strict=True))
            module.bind(
                data_shapes=data_shapes,
                label_shapes=label_shapes if module in self._labelled else None,
                for_training=for_training,
                inputs_need_grad=for_training if place else inputs_need_grad,
                force_rebind=force_rebind,
                grad_req=grad_req,
            )
        self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad

    def init_params(
        self,
        initializer: Any = USUAL_INITIALIZER,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        self._require("binded")
        for module in self._modules:  # to each, the others' parameters are extra
            module.init_params(initializer, arg_params, aux_params, allow_missing, force_init, True)
        self.params_initialized = True
        self.get_params()

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = USUAL_SETTINGS,
        force_init: bool = False,
    ) -> None:
        if not self._is_done("optimizer_initialized", force_init):
            for module in self._modules:
                module.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
            self.optimizer_initialized = True

    def get_params(self) -> tuple[Arrays, Arrays]:
        gathered: tuple[Arrays, Arrays] = {}, {}
        for module in self._modules:
            for so_far, own in zip(gathered, module.get_params(), strict=True):
                if twice := sorted(so_far.keys() & own.keys()):
                    raise ValueError(f"Two modules have a parameter called {twice[0]!r}")
                so_far.update(own)
        return gathered

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._modules[0].forward(data_batch, is_train=is_train)
        labels = getattr(data_batch, "label", None)
        for before, module in zip(self._modules, self._modules[1:], strict=False):
            module.forward(DataBatch(before.get_outputs(), labels), is_train=is_train)

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        for module in self._modules[:0:-1]:
            module.backward(out_grads)
            out_grads = module.get_input_grads()
        self._modules[0].backward(out_grads)

    def update(self) -> None:
        for module in self._modules:
            module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        return list(self._modules[-1].get_outputs(merge_multi_context))

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return list(self._modules[0].get_input_grads(merge_multi_context))

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        for module in self._labelled:
            module.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        for module in self._modules:
            module.install_monitor(mon)

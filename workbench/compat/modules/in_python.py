"""Modules without parameters, whose passes are Python code."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from workbench.compat.modules.base import BaseModule
from workbench.compat.modules.interface import USUAL_INITIALIZER, USUAL_SETTINGS, Shapes
from workbench.compat.modules.weights import Arrays
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray


class PythonModule(BaseModule):
    """A subclass writes `forward`, `backward`, `get_outputs`, `get_input_grads`, and
    `_compute_output_shapes`, which returns a name and a shape for each output.

    Args:
        data_names: The names of its inputs.
        label_names: The names of its labels.
        output_names: The names of its outputs.
        logger: Where `fit` reports each epoch, at the level INFO.
    """

    def __init__(
        self,
        data_names: Sequence[str],
        label_names: Sequence[str] | None,
        output_names: Sequence[str],
        logger: Any = logging,
    ) -> None:
        super().__init__(logger)
        self.data_names, self.output_names = list(data_names), list(output_names)
        self._label_names = list(label_names or ())
        self._data_shapes: Any = None
        self._label_shapes: Any = None
        self.output_shapes: Any = None

    @property
    def data_shapes(self) -> Any:
        """The inputs for which it is bound."""
        return self._data_shapes

    @property
    def label_shapes(self) -> Any:
        """The labels for which it is bound, if any."""
        return self._label_shapes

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
        if grad_req != "write":
            raise ValueError(f"A PythonModule's grad_req can only be 'write', not {grad_req!r}")
        self._data_shapes, self._label_shapes = data_shapes, label_shapes
        self.output_shapes = self._compute_output_shapes()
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
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = USUAL_SETTINGS,
        force_init: bool = False,
    ) -> None:
        self.optimizer_initialized = True

    def get_params(self) -> tuple[Arrays, Arrays]:
        return {}, {}

    def update(self) -> None:
        """There is nothing to update."""

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        if pre_sliced:
            raise ValueError("A PythonModule takes the labels of the whole batch, not pre_sliced")
        if self._label_shapes is not None:
            eval_metric.update(labels, self.get_outputs())

    def _compute_output_shapes(self) -> Shapes:
        raise self._lacks("_compute_output_shapes")


class PythonLossModule(PythonModule):
    """The end of a `SequentialModule`. It outputs its scores, and a function gives their gradient.

    Args:
        name: Its output is called NAME_output.
        data_names: The name of its one input.
        label_names: The name of its one label.
        logger: Where `fit` reports each epoch, at the level INFO.
        grad_func: Takes the scores and the labels, and returns the gradient of the scores.
    """

    def __init__(
        self,
        name: str = "pyloss",
        data_names: Sequence[str] = ("data",),
        label_names: Sequence[str] = ("softmax_label",),
        logger: Any = logging,
        grad_func: Callable[[NDArray, NDArray], Any] | None = None,
    ) -> None:
        if (len(data_names), len(label_names)) != (1, 1):
            raise ValueError("A PythonLossModule has one input and one label")
        super().__init__(data_names, label_names, [f"{name}_output"], logger)
        self._grad_func = grad_func
        self._scores: Any = None
        self._labels: Any = None
        self._scores_grad: Any = None

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        (self._scores,), (self._labels, *_) = data_batch.data, data_batch.label or [None]

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        if out_grads is not None:
            raise ValueError("A loss takes no out_grads")
        self._backward_impl()

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        return [self._scores if merge_multi_context else [self._scores]]

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return [self._scores_grad if merge_multi_context else [self._scores_grad]]

    def _backward_impl(self) -> None:
        """A subclass may write this in place of a `grad_func`."""
        if self._grad_func is None:
            raise self._lacks("grad_func")
        self._scores_grad = array(self._grad_func(self._scores, self._labels))

    def _compute_output_shapes(self) -> Shapes:
        return [(self.output_names[0], self._data_shapes[0][1])]

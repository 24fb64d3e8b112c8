"""The operator `Custom`, which runs a registered `CustomOp` within a plan."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from workbench import operator
from workbench.backend.arrays import Array, Shape
from workbench.backend.devices import device_of
from workbench.backend.transfers import copy_to, write
from workbench.base.errors import MXNetError
from workbench.compat.arrays.custom import CustomOp, CustomOpProp
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, forget_calls, unwrap
from workbench.eager.scopes import scope
from workbench.ops import array_operator
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Mode, Plan

_ROLES: dict[str, Role] = {"label": "label", "weight": "weight", "bias": "bias"}
_DESCRIPTIONS: dict[str, type[CustomOpProp]] = {}


def register(definition: Any) -> Any:
    """Add an operator of your own, replacing any of its name.

    Args:
        definition: A subclass of `Operator`, which becomes `nd.Name` and `sym.Name`. Or a name,
            as in `@register("name")` above a subclass of `CustomOpProp`, which `nd.Custom` and
            `sym.Custom` then take as their `op_type`.
    """
    if not isinstance(definition, str):
        return array_operator.register(definition)

    def decorate(description: type[CustomOpProp]) -> type[CustomOpProp]:
        if not (isinstance(description, type) and issubclass(description, CustomOpProp)):
            raise TypeError(f"register({definition!r}) takes a subclass of CustomOpProp")
        _DESCRIPTIONS[definition] = description
        forget_calls()
        return description

    return decorate


@defines("Custom")
class Custom(Operator):
    """An operator of your own, written as a `CustomOp` and a `CustomOpProp`.

    Args:
        op_type: The name that the `CustomOpProp` was registered under.
        **arguments: Inputs by name, and settings, which the `CustomOpProp` gets as texts.
    """

    _takes_any_arguments = True
    _takes_integers = True
    _is_plannable = False

    op_type: str
    arguments: Any = ()

    def __post_init__(self) -> None:
        if self.op_type not in _DESCRIPTIONS:
            raise ValueError(
                f"No custom operator is registered as {self.op_type!r}. Run the code that defines "
                f"it first. There are: {', '.join(_DESCRIPTIONS) or 'none'}"
            )

    @cached_property
    def description(self) -> CustomOpProp:
        settings: dict[str, Any] = dict(self.arguments)
        return _DESCRIPTIONS[self.op_type](**settings)

    @property
    def is_loss(self) -> bool:
        return not getattr(self.description, "need_top_grad_", True)

    @property
    def _is_mxnets(self) -> bool:
        return False

    @property
    def _selectors(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self.inputs())  # so that each arrives in its own dtype

    def inputs(self) -> dict[str, Role]:
        names, states = self.description.list_arguments(), self.description.list_auxiliary_states()
        roles = {name: _ROLES.get(name.rpartition("_")[2], "data") for name in names}
        return roles | dict.fromkeys(states, "mean")

    def shapes(self, *data: Shape) -> dict[str, Shape]:
        return self._shapes_from(dict(zip(self.inputs(), data, strict=False)))

    def apply(self, plan: Plan, *arrays: Array) -> Backward:
        call = _Call(self, plan.mode)
        plan.launch(call.forward, *arrays)
        return lambda *gradients: plan.launch(call.backward, *arrays, *gradients)

    def _output_names(self) -> tuple[str, ...]:
        inputs = self.inputs()  # shapes are known by name, so an output needs one of its own
        return tuple(
            name + "_output" * (name in inputs) for name in self.description.list_outputs()
        )

    def _needed_inputs(self) -> list[str]:
        return list(self.description.list_arguments()[:1])

    def _shapes_from(self, known: Mapping[str, Shape]) -> dict[str, Shape]:
        own = self.description
        groups = own.list_arguments(), self._output_names(), own.list_auxiliary_states()
        with _blamed_on(self, "infer_shape"):
            answer = *own.infer_shape([list(known.get(name, ())) for name in groups[0]]), ()
            shapes = {
                name: tuple(map(int, shape))
                for names, group in zip(groups, answer, strict=False)
                for name, shape in zip(names, group, strict=False)
            }
        if missing := [name for names in groups for name in names if not shapes.get(name)]:
            raise ValueError(f"{type(own).__name__}.infer_shape gives no shape for {missing[0]}")
        return shapes

    def _output_dtypes(self, *inputs: Any) -> tuple[Any, ...]:
        given = [dtype.type for dtype in inputs[: len(self.description.list_arguments())]]
        with _blamed_on(self, "infer_type"):
            dtypes = tuple(map(np.dtype, self.description.infer_type(given)[1]))
        return dtypes or (np.dtype(np.float32),) * len(self._output_names())


class _Call:
    """One place in a plan. The user's code gets arrays of its own, since the plan's may be strided,
    and their memory is used again."""

    def __init__(self, definition: Custom, mode: Mode) -> None:
        self._definition, self._mode = definition, Mode(mode.is_train)
        self._outputs = len(definition._output_names())
        self._inputs = len(definition.description.list_arguments())
        self._instance: CustomOp | None = None

    def forward(self, *arrays: Array) -> None:
        outputs, inputs, states = self._parted(arrays)
        results, given = _blank(outputs), _copies(inputs)
        with self._running("forward"):
            if self._instance is None:
                layouts = [list(a.shape) for a in given], [a.dtype for a in given]
                self._instance = self._definition.description.create_operator(
                    results[0].context, *layouts
                )
            requests = ["write"] * len(results)
            self._instance.forward(self._mode.is_train, requests, given, results[:], states)
        for output, result in zip(outputs, results, strict=True):
            write(output, unwrap(result))

    def backward(self, *arrays: Array) -> None:
        assert self._instance is not None
        outputs, inputs, states = self._parted(arrays[: len(arrays) // 2])
        gradients = arrays[len(arrays) // 2 :]
        targets, results = gradients[self._outputs :][: self._inputs], _blank(inputs)
        arriving = [
            _blank([output])[0] if gradient is None else _copies([gradient])[0]
            for output, gradient in zip(outputs, gradients, strict=False)
        ]
        requests = ["null" if target is None else "write" for target in targets]
        with self._running("backward"):
            self._instance.backward(
                requests, arriving, _copies(inputs), _copies(outputs), results[:], states
            )
        for target, result in zip(targets, results, strict=True):
            if target is not None:
                write(target, unwrap(result))

    def _parted(
        self, arrays: Sequence[Array]
    ) -> tuple[Sequence[Array], Sequence[Array], list[NDArray]]:
        end = self._outputs + self._inputs
        states = [NDArray(array, device_of(array)) for array in arrays[end:]]
        return arrays[: self._outputs], arrays[self._outputs : end], states

    @contextlib.contextmanager
    def _running(self, method: str) -> Iterator[None]:
        with scope(False, self._mode), _blamed_on(self._definition, method):
            yield


@contextlib.contextmanager
def _blamed_on(definition: Custom, method: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise MXNetError(
            f"The custom operator {definition.op_type} failed in {method}: {error!r}"
        ) from error


def _copies(arrays: Sequence[Array]) -> list[NDArray]:
    return [NDArray(copy_to(array, device_of(array)), device_of(array)) for array in arrays]


def _blank(arrays: Sequence[Array]) -> list[NDArray]:
    return [zeros(array.shape, device_of(array), array.dtype) for array in arrays]


vars(operator)["register"] = register

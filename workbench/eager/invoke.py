"""Running one operator on NDArrays, with the reference kernels."""

from collections.abc import Callable
from typing import Any

from workbench.backend.arrays import Array, Shape, library_of
from workbench.eager.ndarray import NDArray, common_device, unwrap
from workbench.ops.operator import infer_shapes, split_arguments


class _AtOnce:
    """A plan that runs each kernel as it is launched."""

    def __init__(self, example: Array) -> None:
        self._example = example

    def empty(self, shape: Shape) -> Array:
        return library_of(self._example).empty(shape, self._example.dtype)

    def launch(self, kernel: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        kernel(*args, **kwargs)


def invoke(
    operator_name: str, /, *args: Any, out: NDArray | None = None, name: str = "", **kwargs: Any
) -> NDArray:
    operator, given = split_arguments(operator_name, args, kwargs, NDArray)
    label = f"{operator_name} {name}".strip()
    if missing := [key for key in operator.inputs() if key not in given]:
        raise TypeError(f"{label} needs the input {missing[0]}")
    inputs = [given[key] for key in operator.inputs()]
    device, first = common_device(inputs), unwrap(inputs[0])
    if first.dtype.kind != "f":
        raise TypeError(f"{label} needs floating-point data, not {first.dtype}; use astype")
    try:
        shapes = infer_shapes(operator, {key: value.shape for key, value in given.items()})
    except ValueError as error:
        raise ValueError(f"{label}: {error}") from None
    plan = _AtOnce(first)
    result = NDArray(plan.empty(shapes["output"]), device)
    operator.apply(plan, unwrap(result), *map(unwrap, inputs))
    return result if out is None else result.copyto(out)

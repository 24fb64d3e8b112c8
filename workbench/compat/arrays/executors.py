"""The further methods of executors."""

import math

import workbench
from workbench.backend.arrays import Shape
from workbench.base.errors import raises_mxnet_errors
from workbench.compat.arrays import symbols
from workbench.compat.namespaces import add, adds_to, new_namespace
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray
from workbench.graph.executor import Executor
from workbench.graph.symbol import Symbol


def _output_dict(self: Executor) -> dict[str, NDArray]:
    """The outputs by name."""
    return dict(zip(Symbol(self._heads).list_outputs(), self.outputs, strict=True))


@adds_to(Executor)
@raises_mxnet_errors
def reshape(
    self: Executor, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Shape
) -> Executor:
    """An executor for other shapes of the data. It shares this one's parameters, and the memory
    of its other arrays and outputs where that is enough, so use one of the two at a time.

    Args:
        partial_shaping: Whether arrays that are not named here may change their shape too.
        allow_up_sizing: Whether an array may grow, and so get new memory.
        **kwargs: The new shapes by name.
    """
    symbol, old = Symbol(self._heads), self.arg_dict | self.aux_dict
    arguments, _, statistics = symbol.infer_shape(**kwargs)
    shapes = dict(zip(old, arguments + statistics, strict=True))
    for name, shape in shapes.items():
        change = f"{name} would change from shape {old[name].shape} to {shape}"
        if shape != old[name].shape and name not in kwargs and not partial_shaping:
            raise ValueError(
                f"{change}, and lose its meaning; name it, or give partial_shaping=True"
            )
        if math.prod(shape) > old[name].size and not allow_up_sizing:
            raise ValueError(f"{change}, which needs allow_up_sizing=True")
    arrays = {name: _resized(old[name], shape) for name, shape in shapes.items()}
    gradients = {n: _resized(g, shapes[n]) for n, g in self.grad_dict.items() if g is not None}
    requests = {name: "add" if name in self._accumulate else "write" for name in gradients}
    new = symbol.bind(self._device, arrays, gradients, requests, arrays)
    new.outputs = [_resized(a, b.shape) for a, b in zip(self.outputs, new.outputs, strict=True)]
    return new


@adds_to(Executor)
def debug_str(self: Executor) -> str:
    """A line for each node, and then the memory that the passes need beside the bound arrays."""
    return (
        f"{symbols.debug_str(Symbol(self._heads))}\nTotal {self._working_bytes >> 20} MB allocated"
    )


def _resized(array: NDArray, shape: Shape) -> NDArray:
    if shape == array.shape:
        return array
    if (size := math.prod(shape)) > array.size:
        return zeros(shape, array.context, array.dtype)
    return array.detach().reshape(-1)[:size].reshape(shape)


add(Executor, output_dict=property(_output_dict))
add(workbench, executor=new_namespace("executor", "Symbols bound to arrays.", Executor=Executor))
add(Executor, _ctx=property(lambda executor: executor._device))  # as MXNet's own helpers call it

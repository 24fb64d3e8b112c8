"""Constants, and the older or inner names by which programs reach blocks and parameters."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from workbench.base.files import PathLike
from workbench.compat.namespaces import add, adds_to
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.gluon.block import Block
from workbench.gluon.parameter import Devices, Parameter
from workbench.gluon.parameter_dict import ParameterDict
from workbench.gluon.trainer import Trainer
from workbench.optim import initializers


class Constant(Parameter):
    """A parameter that is never learned, such as a table of positions.

    Like any other, it follows its block to each device and into files. A block makes one with
    `self.params.get_constant`.

    Args:
        name: Its name in graphs and files.
        value: Its values, as anything that `nd.array` takes.
    """

    def __init__(self, name: str, value: Any) -> None:
        self.value = value if isinstance(value, NDArray) else array(value)
        values: Any = self.value.asnumpy()
        shape, dtype, start = values.shape, self.value.dtype, initializers.Constant(values)
        super().__init__(name, "null", shape, dtype, init=start, differentiable=False)

    def _start(self) -> np.ndarray:
        return self._values() if self._copies else self.value.asnumpy()


@adds_to(ParameterDict)
def get_constant(self: ParameterDict, name: str, value: Any = None) -> Parameter:
    """The `Constant` named `prefix + name`, which is made unless this or the shared dict has it.

    Args:
        name: Its name without the prefix.
        value: Its values, which only a new one needs.
    """
    full_name = self.prefix + name
    if full_name not in self and full_name not in (self._shared or ()):
        if value is None:
            raise KeyError(f"There is no constant {full_name!r} yet, so give its value")
        self.update({full_name: Constant(full_name, value)})
        return self[full_name]
    found = self.get(name)
    if value is not None and not (
        isinstance(found, Constant) and np.array_equal(found.value, array(value, dtype=found.dtype))
    ):
        raise ValueError(f"{full_name} exists already, and is not a constant of that value")
    return found


@adds_to(Block)
def apply(self: Block, fn: Callable[[Block], Any]) -> Block:
    """Call a function on every block within this one, and last on this one, which it returns.

    Args:
        fn: It gets one block.
    """
    for child in self._children.values():
        apply(child, fn)
    fn(self)
    return self


@adds_to(Block)
def reset_ctx(self: Block, ctx: Devices) -> None:
    """Move every parameter to other devices.

    Args:
        ctx: The device, or a list of them.
    """
    self.collect_params().reset_ctx(ctx)


@adds_to(Block)
def save_params(self: Block, filename: PathLike) -> None:
    """Write the parameters in early Gluon's way, under names such as "dense0_weight".

    Args:
        filename: The `.params` file.
    """
    self.collect_params().save(filename, strip_prefix=self.prefix)


@adds_to(Block)
def load_params(
    self: Block,
    filename: PathLike,
    ctx: Devices = None,
    allow_missing: bool = False,
    ignore_extra: bool = False,
) -> None:
    """Early Gluon's name for `load_parameters`.

    Args:
        filename, ctx, allow_missing, ignore_extra: As for that.
    """
    self.load_parameters(filename, ctx, allow_missing, ignore_extra)


class _Copies(Sequence[NDArray]):
    """A parameter's array on each device. Programs put a recorded array in the place of one, so
    that a layer computes with sampled weights."""

    def __init__(self, parameter: Parameter) -> None:
        self._parameter = parameter

    def __getitem__(self, index: Any) -> Any:
        return self._parameter.list_data()[index]

    def __setitem__(self, index: Any, values: NDArray) -> None:
        device = self._parameter.list_ctx()[index] if isinstance(index, int) else index
        self._parameter._copies[device] = values

    def __len__(self) -> int:
        return len(self._parameter._copies)


add(
    Parameter,
    _data=property(lambda p: _Copies(p) if p._copies else None),
    _grad=property(lambda p: p.list_grad() if p._copies and p.grad_req != "null" else None),
    _finish_deferred_init=Parameter._finish_deferred,
)
add(Block, _collect_params_with_prefix=lambda block: block._by_path(as_stored=True))
add(Trainer, _optimizer=property(attrgetter("optimizer")))

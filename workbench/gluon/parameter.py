"""A learned array, with a copy and a gradient on each of its devices."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import Device, as_device, as_devices
from workbench.backend.randomness import shared_generator
from workbench.backend.transfers import to_host, write
from workbench.base.errors import MXNetError, check_dense
from workbench.base.settings import Setting
from workbench.eager.creation import array
from workbench.eager.ndarray import GradReq, NDArray, check_grad_req, unwrap
from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol
from workbench.optim.initializers import INITIALIZERS, Initializer, Uniform

__all__ = ["DeferredInitializationError", "Parameter"]

Devices = Device | Sequence[Device] | None

_stand_ins: ContextVar[Mapping["Parameter", Any]] = ContextVar("in", default=MappingProxyType({}))


class DeferredInitializationError(MXNetError):
    """A parameter has no values yet, because its shape waits for the first input."""


class Parameter:
    """A learned array, with a copy and a gradient on each of its devices.

    A block makes its own with `self.params.get`.

    Args:
        name: Its name in graphs and files.
        grad_req: Whether backward passes "write" the gradient or "add" to it. "null" freezes it.
        shape: Its sides, of which 0 is unknown.
        dtype: The type of its values.
        lr_mult: The factor of the learning rate for this parameter.
        wd_mult: The factor of the weight decay for this parameter.
        init: The initializer, or its name, that it takes in place of the network's.
        allow_deferred_init: Whether it may wait for the first input to tell its unknown sides.
        differentiable: If False, it stays frozen whatever `grad_req` is set to.
        stype, grad_stype: Only "default", as there are no sparse arrays.

    Examples:
        >>> weight = wb.gluon.Parameter("weight", shape=(1, 2), init="ones")
        >>> weight.initialize()
        >>> weight.data().tolist()
        [[1.0, 1.0]]
    """

    def __init__(
        self,
        name: str,
        grad_req: GradReq = "write",
        shape: int | Shape | None = None,
        dtype: Any = np.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Initializer | str | None = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        check_dense(stype)
        check_dense(grad_stype)
        self.name, self.dtype, self.lr_mult, self.wd_mult = name, dtype, lr_mult, wd_mult
        self.init = _as_initializer(init)
        self._allow_deferred_init, self._differentiable = allow_deferred_init, differentiable
        self._shape: Shape | None = None
        self._copies: dict[Device, NDArray] = {}
        self._deferred: tuple[Initializer, list[Device]] | None = None
        self.grad_req = grad_req
        if shape is not None:
            self.shape = Setting("shape", tuple).parse(shape)

    @property
    def shape(self) -> Shape | None:
        """Its sides, of which 0 is unknown. Setting it may only fill those in."""
        return self._shape

    @shape.setter
    def shape(self, shape: Shape) -> None:
        self._shape = self._merged(tuple(shape))

    @property
    def grad_req(self) -> GradReq:
        """Whether backward passes "write" the gradient or "add" to it. "null" freezes it."""
        return self._grad_req

    @grad_req.setter
    def grad_req(self, request: GradReq) -> None:
        check_grad_req(request)
        self._grad_req: GradReq = request if self._differentiable else "null"
        for copy in self._copies.values():
            if self._grad_req == "null":
                copy._source = None
            else:
                copy.attach_grad(self._grad_req)

    def initialize(
        self,
        init: Initializer | str | None = None,
        ctx: Devices = None,
        default_init: Initializer | str | None = None,
        force_reinit: bool = False,
    ) -> None:
        """Give it its first values, now or once its shape is known.

        Args:
            init: An initializer or its name, which comes before the parameter's own.
            ctx: The device, or a list of them.
            default_init: The one to use if there is neither, by default Uniform(0.07).
            force_reinit: Whether to replace values that it already has.
        """
        if self._copies and not force_reinit:
            return
        if not (self._has_shape or self._allow_deferred_init):
            raise ValueError(f"{self.name} cannot start, as its shape {self.shape} is incomplete")
        scheme = _as_initializer(init or self.init or default_init) or Uniform()
        self._copies, self._deferred = {}, (scheme, as_devices(ctx))
        self._finish_deferred()

    def data(self, ctx: Device | None = None) -> Any:
        """The values, as an NDArray that is not a copy.

        Args:
            ctx: The device, if it is on several. By default it is the current one.
        """
        if self in _stand_ins.get():
            return _stand_ins.get()[self]
        devices = self._ready()
        if len(devices) == 1:
            (only,) = devices.values()
            if ctx is None or ctx is only._context:
                return only
        if (device := ctx or as_device(None)) not in devices:
            wanted = "name one of them" if ctx is None else f"not on {ctx}"
            raise RuntimeError(f"{self.name} is on {list(devices)}; {wanted}")
        return devices[device]

    def grad(self, ctx: Device | None = None) -> NDArray:
        """The gradient from the last backward pass.

        Args:
            ctx: The device, as for `data`.
        """
        gradient: NDArray | None = self.data(ctx).grad
        if gradient is None:
            raise RuntimeError(f"{self.name} has no gradient, as its grad_req is 'null'")
        return gradient

    def list_data(self) -> list[NDArray]:
        """The values on each device."""
        return list(self._ready().values())

    def list_grad(self) -> list[NDArray]:
        """The gradient on each device."""
        return [self.grad(device) for device in self._ready()]

    def list_ctx(self) -> list[Device]:
        """The devices that it is on."""
        return list(self._deferred[1] if self._deferred else self._ready())

    def set_data(self, data: Any) -> None:
        """Replace the values on every device.

        Args:
            data: An array of the parameter's shape.
        """
        values = to_host(unwrap(data))
        self.shape = values.shape
        for copy in self._copies.values():
            write(unwrap(copy), values)
        if not self._copies:
            self._place(values, self.list_ctx())

    def zero_grad(self) -> None:
        """Set the gradient to 0, as is needed after each step if `grad_req` is "add"."""
        if self._copies and self.grad_req != "null":
            for gradient in self.list_grad():
                gradient[:] = 0

    def reset_ctx(self, ctx: Devices) -> None:
        """Move to other devices.

        Args:
            ctx: The device, or a list of them.
        """
        if self._deferred:
            self._deferred = self._deferred[0], as_devices(ctx)
        else:
            self._place(self._values(), as_devices(ctx))

    def cast(self, dtype: Any) -> None:
        """Convert the values and the gradient.

        Args:
            dtype: Their new type, such as "float64".
        """
        self._check_dtype(dtype)
        self.dtype = np.dtype(dtype).type
        if self._copies:
            self._place(self._values(), self.list_ctx())

    def var(self) -> Symbol:
        """The variable that stands for this parameter in a graph."""
        stand_in = _stand_ins.get().get(self)
        return stand_in if isinstance(stand_in, Symbol) else self._variable(self.name)

    def __repr__(self) -> str:
        return f"Parameter {self.name} (shape={self.shape}, dtype={np.dtype(self.dtype).name})"

    @property
    def _has_shape(self) -> bool:
        return min(self._shape or (0,)) > 0

    def _variable(self, name: str) -> Symbol:
        lr_mult, wd_mult = (None if mult == 1 else mult for mult in (self.lr_mult, self.wd_mult))
        return Variable(name, shape=self._shape, lr_mult=lr_mult, wd_mult=wd_mult)

    def _check_dtype(self, dtype: Any) -> None:
        if "bfloat16" in str(dtype):
            raise ValueError('No array holds bfloat16; a run has precision="bfloat16" instead')
        if np.dtype(dtype).kind != "f" and self.grad_req != "null":
            raise TypeError(f"Only floating-point arrays have gradients, not {np.dtype(dtype)}")

    def _merged(self, shape: Shape) -> Shape:
        known = self._shape or (0,) * len(shape)
        sides = list(zip(known, shape, strict=False))
        if len(known) != len(shape) or any(a and b and a != b for a, b in sides):
            raise ValueError(f"{self.name} has shape {self._shape}, which {shape} does not fit")
        return tuple(map(max, sides))

    def _finish_deferred(self) -> None:
        if self._deferred and self._shape and self._has_shape:
            scheme, devices = self._deferred
            self._place(scheme._values_for(self.name, self._shape, shared_generator()), devices)

    def _place(self, values: np.ndarray, devices: list[Device]) -> None:
        self._copies = {device: array(values, device, self.dtype) for device in devices}
        self._deferred = None
        self.grad_req = self.grad_req

    def _values(self) -> np.ndarray:
        """The mean over the devices, whose running statistics may differ."""
        copies = [copy.asnumpy() for copy in self.list_data()]
        mean = copies[0] if len(copies) == 1 else np.mean(copies, axis=0, dtype=np.float64)
        return np.asarray(mean, self.dtype)

    def _start(self) -> np.ndarray | Initializer | None:
        """What a copy should start from: the values, or else the scheme, if there is either."""
        if self._copies:
            return self._values()
        return self._deferred[0] if self._deferred else _as_initializer(self.init)

    def _ready(self) -> dict[Device, NDArray]:
        if self._deferred:
            raise DeferredInitializationError(
                f"{self.name} has no values yet, as its shape {self.shape} depends on the input. "
                "Pass one batch through the network first."
            )
        if not self._copies:
            raise RuntimeError(f"{self.name} has no values; call initialize() on the network")
        return self._copies


@contextlib.contextmanager
def standing_in(values: Mapping[Parameter, Symbol | NDArray]) -> Iterator[None]:
    """Within the block, on this thread, each parameter's `data` and `var` give its stand-in."""
    token = _stand_ins.set(values)
    try:
        yield
    finally:
        _stand_ins.reset(token)


def _as_initializer(choice: Any) -> Initializer | None:
    if not isinstance(choice, str | Initializer | None):
        raise TypeError(f"Give an initializer or its name, not {choice!r}")
    return INITIALIZERS.create(choice) if isinstance(choice, str) else choice

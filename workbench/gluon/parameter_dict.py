"""Parameters by name, and their files."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from workbench.backend.devices import as_devices
from workbench.base.files import PathLike
from workbench.eager import storage
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.gluon.parameter import Devices, Parameter
from workbench.optim.initializers import Initializer


class ParameterDict(Mapping[str, Parameter]):
    """`get` makes a parameter, unless this dict or `shared` already has one of that name."""

    def __init__(self, prefix: str = "", shared: "ParameterDict | None" = None) -> None:
        self.prefix, self._shared = prefix, shared
        self._parameters: dict[str, Parameter] = {}

    def get(self, name: str, **settings: Any) -> Parameter:  # type: ignore[override]
        """The parameter `prefix + name`; `settings` are those of `Parameter`."""
        name = self.prefix + name
        if self._shared is not None and name in self._shared:
            self._parameters.setdefault(name, self._shared[name])
        elif name not in self._parameters:
            self._parameters[name] = Parameter(name, **settings)
        if settings.get("shape") is not None:
            self._parameters[name].shape = tuple(np.ravel(settings["shape"]).tolist())
        return self._parameters[name]

    def update(self, other: Mapping[str, Parameter]) -> None:
        for name, parameter in other.items():
            if self._parameters.setdefault(name, parameter) is not parameter:
                raise ValueError(f"Two different parameters are named {name!r}")

    def initialize(
        self,
        init: Initializer | str | None = None,
        ctx: Devices = None,
        *,
        force_reinit: bool = False,
    ) -> None:
        """Start each parameter that has no scheme of its own from `init`, or Uniform(0.07)."""
        for parameter in self.values():
            parameter.initialize(None, ctx, init, force_reinit)

    def zero_grad(self) -> None:
        for parameter in self.values():
            parameter.zero_grad()

    def reset_ctx(self, ctx: Devices) -> None:
        for parameter in self.values():
            parameter.reset_ctx(ctx)

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute of every parameter; `setattr("grad_req", "null")` freezes them."""
        for parameter in self.values():
            if not hasattr(parameter, name):
                raise AttributeError(f"A parameter has no attribute {name!r}")
            setattr(parameter, name, value)

    def save(self, filename: PathLike, strip_prefix: str = "") -> None:
        save_values(filename, {name.removeprefix(strip_prefix): p for name, p in self.items()})

    def load(
        self,
        filename: PathLike,
        ctx: Devices = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
    ) -> None:
        values = {restore_prefix + name: a for name, a in storage.load_named(filename).items()}
        load_values(self, values, str(filename), ctx, allow_missing, ignore_extra)

    def __getitem__(self, name: str) -> Parameter:
        return self._parameters[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parameters)

    def __len__(self) -> int:
        return len(self._parameters)

    def __repr__(self) -> str:
        return f"{self.prefix} (\n" + "".join(f"  {p!r}\n" for p in self.values()) + ")"


def values_of(parameters: Mapping[str, Parameter]) -> dict[str, NDArray]:
    return {name: array(p._values(), dtype=p.dtype) for name, p in parameters.items()}


def save_values(filename: PathLike, parameters: Mapping[str, Parameter]) -> None:
    storage.save(filename, values_of(parameters))


def load_values(
    parameters: Mapping[str, Parameter],
    values: Mapping[str, Any],
    origin: str,
    ctx: Devices,
    allow_missing: bool,
    ignore_extra: bool,
) -> None:
    """All or nothing. A shared parameter needs a value under only one of its names."""
    found = {parameters[name]: np.asarray(v) for name, v in values.items() if name in parameters}
    missing = [name for name, parameter in parameters.items() if parameter not in found]
    extra = [name for name in values if name not in parameters]
    if missing and not allow_missing:
        raise ValueError(
            f"{origin} lacks {_some(missing)}; it has {_some(list(values))}. "
            "To load the rest, pass allow_missing=True."
        )
    if extra and not ignore_extra:
        raise ValueError(
            f"{origin} has {_some(extra)}, which the network lacks. "
            "To load the rest, pass ignore_extra=True."
        )
    devices = as_devices(ctx)
    for parameter, value in found.items():
        parameter._merged(value.shape)
    for parameter, value in found.items():
        parameter.shape = value.shape
        if ctx is None and (parameter._copies or parameter._deferred):
            parameter.set_data(value)
        else:
            parameter._place(value, devices)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 4} more" if len(names) > 4 else ""
    return ", ".join(names[:4]) + more or "none"

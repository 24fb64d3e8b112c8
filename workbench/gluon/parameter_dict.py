"""Parameters by name, and their files."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from workbench.backend.devices import Device
from workbench.base.files import PathLike
from workbench.eager import storage
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.formats.params import bare_name
from workbench.gluon.loading import DTypeSource, Loading
from workbench.gluon.parameter import Devices, Parameter
from workbench.optim.initializers import Initializer


class ParameterDict(Mapping[str, Parameter]):
    """Parameters by name, as a block's `params` and `collect_params()` hold them.

    Args:
        prefix: What the names of those that `get` makes begin with.
        shared: Another dict, whose parameters `get` takes where the names agree.
    """

    def __init__(self, prefix: str = "", shared: Mapping[str, Parameter] | None = None) -> None:
        self.prefix, self._shared = prefix, shared
        self._parameters: dict[str, Parameter] = {}

    def get(self, name: str, **settings: Any) -> Parameter:  # type: ignore[override]
        """The parameter `prefix + name`, which is made unless this dict or the shared one has it.

        Args:
            name: Its name without the prefix.
            **settings: The arguments of `Parameter`, such as `shape` and `init`.
        """
        name = self.prefix + name
        if self._shared is not None and name in self._shared:
            self._parameters.setdefault(name, self._shared[name])
        elif name not in self._parameters:
            self._parameters[name] = Parameter(name, **settings)
        if settings.get("shape") is not None:
            self._parameters[name].shape = tuple(np.ravel(settings["shape"]).tolist())
        return self._parameters[name]

    def update(self, other: Mapping[str, Parameter]) -> None:
        """Add parameters.

        Args:
            other: The parameters by name.
        """
        for name, parameter in other.items():
            if self._parameters.setdefault(name, parameter) is not parameter:
                raise ValueError(f"Two different parameters are named {name!r}")

    def initialize(
        self,
        init: Initializer | str | None = None,
        ctx: Devices = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Give each parameter its first values.

        Args:
            init, ctx, verbose, force_reinit: As for a block's `initialize`.
        """
        for parameter in self.values():
            parameter.initialize(None, ctx, init, force_reinit)

    def zero_grad(self) -> None:
        """Set every gradient to 0."""
        for parameter in self.values():
            parameter.zero_grad()

    def reset_ctx(self, ctx: Devices) -> None:
        """Move every parameter to other devices.

        Args:
            ctx: The device, or a list of them.
        """
        for parameter in self.values():
            parameter.reset_ctx(ctx)

    def list_ctx(self) -> list[Device]:
        """The devices that any of the parameters is on."""
        return list(dict.fromkeys(device for p in self.values() for device in p.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute of every parameter; `setattr("grad_req", "null")` freezes them.

        Args:
            name: The attribute, such as "lr_mult".
            value: Its new value.
        """
        for parameter in self.values():
            if not hasattr(parameter, name):
                raise AttributeError(f"A parameter has no attribute {name!r}")
            setattr(parameter, name, value)

    def save(self, filename: PathLike, strip_prefix: str = "") -> None:
        """Write the values under the parameters' names.

        Args:
            filename: The `.params` file.
            strip_prefix: What to take off the start of each name.
        """
        save_values(filename, {name.removeprefix(strip_prefix): p for name, p in self.items()})

    def load(
        self,
        filename: PathLike,
        ctx: Devices = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: DTypeSource = "current",
    ) -> None:
        """Read what `save` or a block's `export` wrote: all of it, or on an error nothing.

        Args:
            filename: A `.params` file.
            restore_prefix: What to put before each name in the file.
            ctx, allow_missing, ignore_extra, cast_dtype, dtype_source: As for a block's
                `load_parameters`.
        """
        how = ctx, allow_missing, ignore_extra, restore_prefix, filename, cast_dtype, dtype_source
        self.load_dict(storage.load_named(filename), *how)

    def load_dict(
        self,
        param_dict: Mapping[str, Any],
        ctx: Devices = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: PathLike | None = None,
        cast_dtype: bool = False,
        dtype_source: DTypeSource = "current",
    ) -> None:
        """Like `load`, from arrays in memory.

        Args:
            param_dict: The arrays by name.
            filename: Where they came from, for error messages.
            ctx, allow_missing, ignore_extra, restore_prefix, cast_dtype, dtype_source: As for
                `load`.
        """
        values = {restore_prefix + bare_name(name): a for name, a in param_dict.items()}
        loading = Loading(ctx, allow_missing, ignore_extra, cast_dtype, dtype_source)
        loading.fill(self, values, str(filename or "The dict"))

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

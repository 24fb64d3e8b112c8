"""Block: a piece of a network that finds its own parameters and children."""

import contextlib
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from workbench.base.files import PathLike
from workbench.eager import storage
from workbench.gluon.parameter import Devices, Parameter
from workbench.gluon.parameter_dict import ParameterDict, load_values, save_values
from workbench.optim.initializers import Initializer

_naming: "ContextVar[Block | None]" = ContextVar("naming", default=None)
_top_level_names: Counter[str] = Counter()


class Block:
    """Subclass it: assign layers and `self.params.get(...)` to attributes, and write `forward`.

    To share another block's parameters, pass its `params`.
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._children: dict[str, Block] = {}
        self._own: dict[str, Parameter] = {}
        self._names_given: Counter[str] = Counter()
        parent = _naming.get()
        if prefix is None:
            counts = _top_level_names if parent is None else parent._names_given
            word = self._alias()
            prefix = f"{word}{counts[word]}_"
            counts[word] += 1
        self._opens_scope = prefix != ""
        self.prefix: str = prefix if parent is None else parent.prefix + prefix
        if params is not None:
            self.params = ParameterDict(params.prefix, params)
        elif parent is None:
            self.params = ParameterDict(prefix)
        else:
            self.params = ParameterDict(parent.params.prefix + prefix, parent.params._shared)

    @property
    def name(self) -> str:
        return self.prefix.removesuffix("_")

    @contextlib.contextmanager
    def name_scope(self) -> Iterator[None]:
        """Blocks made within get names that start with this one's prefix."""
        token = _naming.set(self if self._opens_scope else _naming.get())
        try:
            yield
        finally:
            _naming.reset(token)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def register_child(self, block: "Block", name: str | None = None) -> None:
        """Assigning a block to an attribute does this; one kept in a list needs the call."""
        if not isinstance(block, Block):
            raise TypeError(f"A child must be a Block, not {block!r}")
        self._children[name or str(len(self._children))] = block

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """The parameters here and below, or those whose names match the regex `select`."""
        found = ParameterDict(self.params.prefix)
        for block in self._blocks():
            block._check_no_strays()
            held = {p.name: p for p in (*block.params.values(), *block._own.values())}
            found.update({name: p for name, p in held.items() if re.match(select or "", name)})
        return found

    def initialize(
        self,
        init: Initializer | str | None = None,
        ctx: Devices = None,
        *,
        force_reinit: bool = False,
    ) -> None:
        """Start the weights from `init`, by default Uniform(0.07), on one device or several."""
        self.collect_params().initialize(init, ctx, force_reinit=force_reinit)

    def hybridize(self, active: bool = True, **hints: bool) -> None:
        """Run each HybridBlock here as a planned graph, which is quicker."""
        for child in self._children.values():
            child.hybridize(active, **hints)

    def cast(self, dtype: Any) -> None:
        for parameter in self.collect_params().values():
            parameter.cast(dtype)

    def save_parameters(self, filename: PathLike) -> None:
        """Write a `.params` file, with names that are paths such as "0.weight"."""
        save_values(filename, self._by_path(as_stored=True))

    def load_parameters(
        self,
        filename: PathLike,
        ctx: Devices = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> None:
        """Read what `save_parameters` or `export` wrote: all of it, or on an error nothing."""
        self._load(storage.load_named(filename), str(filename), ctx, allow_missing, ignore_extra)

    def load_dict(
        self,
        param_dict: Mapping[str, Any],
        ctx: Devices = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> None:
        """Like `load_parameters`, from arrays in memory such as a run's `params`."""
        self._load(param_dict, "The dict", ctx, allow_missing, ignore_extra)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Block | Parameter) and "_children" not in vars(self):
            raise RuntimeError(f"{type(self).__name__}.__init__ must first call super().__init__()")
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter):
            self._own[name] = value
        elif isinstance(vars(self).get(name), Block | Parameter):
            raise TypeError(f"{name} is part of the network, so it cannot become {value!r}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        lines = "".join(f"({name}): {child!r}\n" for name, child in self._children.items())
        inside = f"\n{textwrap.indent(lines, '  ')}" if lines else self._describe()
        return f"{type(self).__name__}({inside})"

    def _alias(self) -> str:
        return type(self).__name__.lower()

    def _describe(self) -> str:
        return ""

    def _is_traceable(self) -> bool:
        """Whether `forward` is known to do the same for symbols as for arrays."""
        return False

    def _blocks(self) -> Iterator["Block"]:
        """This block and all below it."""
        waiting = [self]
        while waiting:
            yield (block := waiting.pop())
            waiting += reversed(block._children.values())

    def _check_no_strays(self) -> None:
        for name, value in vars(self).items():
            members = value.values() if isinstance(value, dict) else value
            if isinstance(value, list | tuple | dict) and any(
                isinstance(member, Block) and member not in self._blocks() for member in members
            ):
                raise ValueError(
                    f"{type(self).__name__}.{name} holds blocks that would never be trained. "
                    "Put them in a Sequential, or call register_child for each."
                )

    def _stored_name(self, name: str) -> str:
        """What `save_parameters` calls one of the block's own."""
        return name

    def _by_path(self, as_stored: bool = False) -> dict[str, Parameter]:
        """Names that stay the same when the network is built again."""
        unassigned = (p for p in self.params.values() if p not in self._own.values())
        paths = self._own | {p.name.removeprefix(self.params.prefix): p for p in unassigned}
        if as_stored:
            paths = {self._stored_name(name): parameter for name, parameter in paths.items()}
        for name, child in self._children.items():
            paths |= {f"{name}.{path}": p for path, p in child._by_path(as_stored).items()}
        return paths

    def _load(self, values: Mapping[str, Any], origin: str, *how: Any) -> None:
        named = self.collect_params()
        spellings = (
            self._by_path(),
            self._by_path(as_stored=True),
            named,
            {n.removeprefix(self.prefix): p for n, p in named.items()},
        )
        closest = max(spellings, key=lambda names: len(names.keys() & values.keys()))
        load_values(closest, values, origin, *how)

"""Block: a piece of a network that finds its own parameters and children."""

import contextlib
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from workbench.base.files import PathLike
from workbench.eager import storage
from workbench.formats.params import bare_name
from workbench.gluon.hooks import HookHandle, call_hooks
from workbench.gluon.loading import DTypeSource, Loading
from workbench.gluon.parameter import Devices, Parameter
from workbench.gluon.parameter_dict import ParameterDict, save_values
from workbench.gluon.tracing import is_being_traced
from workbench.optim.initializers import Initializer

__all__ = ["Block"]

_naming: "ContextVar[Block | None]" = ContextVar("naming", default=None)
_top_level_names: Counter[str] = Counter()


class Block:
    """A layer or a network.

    Subclass it: assign layers and `self.params.get(...)` to attributes, and write `forward`.

    Args:
        prefix: What its parameters' names begin with. By default it is like "dense0_".
        params: Another block's `params` or `collect_params()`, to share those parameters.

    Examples:
        >>> class Doubled(wb.gluon.Block):
        ...     def __init__(self):
        ...         super().__init__()
        ...         self.dense = wb.gluon.nn.Dense(3)
        ...
        ...     def forward(self, x):
        ...         return 2 * self.dense(x)
        >>> net = Doubled()
        >>> net.initialize()
        >>> net(wb.nd.ones((4, 5))).shape
        (4, 3)
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._children: dict[str, Block] = {}
        self._own: dict[str, Parameter] = {}
        self._names_given: Counter[str] = Counter()
        self._hooks_before: list[HookHandle] = []
        self._hooks_after: list[HookHandle] = []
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
        """The prefix without its last underscore."""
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
        """What a call of the block computes. A subclass writes it.

        Args:
            *args, **kwargs: The arguments of the call.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not (self._hooks_before or self._hooks_after) or is_being_traced(args):
            return self.forward(*args, **kwargs)
        call_hooks(self._hooks_before, self, args)
        result = self.forward(*args, **kwargs)
        call_hooks(self._hooks_after, self, args, result)
        return result

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Have a function called before each call of this block, until the result's `detach`.

        Args:
            hook: It gets the block, and a tuple of the inputs.
        """
        return HookHandle(self._hooks_before, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Have a function called after each call of this block, until the result's `detach`.

        Meanwhile, a hybridized network around the block goes layer by layer.

        Args:
            hook: It gets the block, a tuple of the inputs, and the output.
        """
        return HookHandle(self._hooks_after, hook)

    def register_child(self, block: "Block", name: str | None = None) -> None:
        """Make a block part of this one. Assigning it to an attribute does that too.

        Args:
            block: The new part.
            name: Its name in saved files, by default its number.
        """
        if not isinstance(block, Block):
            raise TypeError(f"A child must be a Block, not {block!r}")
        self._children[name or str(len(self._children))] = block

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """The parameters of this block and of all within it.

        Args:
            select: A regular expression, such as ".*weight", that their names must match.
        """
        found = ParameterDict(self.params.prefix)
        for block in self._blocks():
            block._check_no_strays()
            held = block._own_by_name()
            found.update({name: p for name, p in held.items() if re.match(select or "", name)})
        return found

    def initialize(
        self,
        init: Initializer | str | None = None,
        ctx: Devices = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Give the parameters their first values. Those of unknown shape wait for the first input.

        Args:
            init: An initializer or its name, for the parameters that have none of their own. By
                default it is Uniform(0.07).
            ctx: The device, or a list of them.
            verbose: It has no effect.
            force_reinit: Whether to replace values that they already have.
        """
        self.collect_params().initialize(init, ctx, force_reinit=force_reinit)

    def hybridize(self, active: bool = True, **hints: int) -> None:
        """Run each HybridBlock here as a planned graph, which is quicker.

        Args:
            active: False goes back to computing operator by operator.
            **hints: MXNet's `static_alloc`, `static_shape`, `inline_limit` and bulk sizes, which
                have no effect.
        """
        for child in self._children.values():
            child.hybridize(active, **hints)

    def cast(self, dtype: Any) -> None:
        """Convert every parameter.

        Args:
            dtype: Their new type, such as "float64".
        """
        for parameter in self.collect_params().values():
            parameter._check_dtype(dtype)
        for child in self._children.values():
            child.cast(dtype)
        for parameter in self._own_by_name().values():
            parameter.cast(dtype)

    def save_parameters(self, filename: PathLike, deduplicate: bool = False) -> None:
        """Write the parameters, under names that are paths such as "0.weight".

        Args:
            filename: The `.params` file.
            deduplicate: Whether a shared parameter is written under only one of its names.
        """
        parameters = self._by_path(as_stored=True)
        if deduplicate:
            parameters = {path: p for p, path in {p: at for at, p in parameters.items()}.items()}
        save_values(filename, parameters)

    def load_parameters(
        self,
        filename: PathLike,
        ctx: Devices = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: DTypeSource = "current",
    ) -> None:
        """Read the parameters from a file: all of them, or on an error none.

        Args:
            filename: What `save_parameters`, `save_params` or `export` wrote.
            ctx: The device, or a list of them. By default the parameters stay where they are.
            allow_missing: Whether the file may lack some parameters.
            ignore_extra: Whether it may hold arrays that the block lacks.
            cast_dtype, dtype_source: With True and "saved", the parameters take the file's dtypes.
                Otherwise they keep their own.
        """
        loading = Loading(ctx, allow_missing, ignore_extra, cast_dtype, dtype_source)
        self._load(storage.load_named(filename), str(filename), loading)

    def load_dict(
        self,
        param_dict: Mapping[str, Any],
        ctx: Devices = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: DTypeSource = "current",
    ) -> None:
        """Like `load_parameters`, from arrays in memory.

        Args:
            param_dict: The arrays by name, such as a run's `params`.
            ctx, allow_missing, ignore_extra, cast_dtype, dtype_source: As for `load_parameters`.
        """
        loading = Loading(ctx, allow_missing, ignore_extra, cast_dtype, dtype_source)
        self._load({bare_name(name): a for name, a in param_dict.items()}, "The dict", loading)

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

    def _own_by_name(self) -> dict[str, Parameter]:
        return {p.name: p for p in (*self.params.values(), *self._own.values())}

    def _own_by_path(self) -> dict[str, Parameter]:
        assigned = set(self._own.values())
        unassigned = (p for p in self.params.values() if p not in assigned)
        return self._own | {p.name.removeprefix(self.params.prefix): p for p in unassigned}

    def _stored_name(self, name: str) -> str:
        """What `save_parameters` calls one of the block's own."""
        return name

    def _by_path(self, as_stored: bool = False) -> dict[str, Parameter]:
        """Names that stay the same when the network is built again."""
        paths = self._own_by_path()
        if as_stored:
            paths = {self._stored_name(name): parameter for name, parameter in paths.items()}
        for name, child in self._children.items():
            paths |= {f"{name}.{path}": p for path, p in child._by_path(as_stored).items()}
        return paths

    def _load(self, values: Mapping[str, Any], origin: str, loading: Loading) -> None:
        named = self.collect_params()
        spellings = (
            self._by_path(),
            self._by_path(as_stored=True),
            named,
            {n.removeprefix(self.prefix): p for n, p in named.items()},
        )
        words = {block._alias() for block in self._blocks()}
        loading.fill(loading.closest(spellings, values.keys(), words), values, origin)

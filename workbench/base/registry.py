"""Named collections of operators, optimizers, networks and the like."""

import copy
import functools
import inspect
import types
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

from workbench.base.settings import Setting, parse_settings, settings_of

T = TypeVar("T")
Factory = TypeVar("Factory", bound=Callable[..., Any])

Spec = dict[str, Any]
"""A registry entry with its settings, ready for JSON: `{"name": "uniform", "scale": 0.01}`."""

_REGISTRIES: dict[str, "Registry[Any]"] = {}


@dataclass(frozen=True)
class Entry:
    """What `catalog` tells of one registered name."""

    name: str
    summary: str
    settings: Mapping[str, Setting]


class Configurable:
    """Remembers how it was constructed, so that a run folder can construct it again."""

    _arguments: dict[str, Any]
    _by_hand: ClassVar[tuple[str, ...]] = ()
    """Settings that only hand-written loops need. Menus omit them, and so do specs unless given."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        instance = super().__new__(cls)
        instance._arguments = dict(zip(settings_of(cls), args, strict=False)) | kwargs
        return instance


class Registry(Generic[T]):
    """Classes or functions that make a `T`, found by name."""

    def __init__(self, kind: str, case_sensitive: bool = False) -> None:
        self.kind = kind
        self._fold: Callable[[str], str] = str if case_sensitive else str.lower
        self._factories: dict[str, Callable[..., T]] = {}
        self._aliases: dict[str, str] = {}
        self._unlisted: frozenset[str] = frozenset()
        _REGISTRIES[kind] = self

    def register(self, factory: Factory) -> Factory:
        """Add a class or function under its lower-case name, replacing any of that name.

        Args:
            factory: The class or function, which is returned, so that this works as a decorator.
        """
        return self.named(factory.__name__.lower())(factory)

    def named(
        self, name: str, *aliases: str, is_listed: bool = True
    ) -> Callable[[Factory], Factory]:
        """Like `register`, under a chosen name. Aliases are accepted but not listed, and so is
        an entry that is too special for menus."""

        def add(factory: Factory) -> Factory:
            self._factories[name] = factory
            self._unlisted = self._unlisted - {name} if is_listed else self._unlisted | {name}
            self._aliases.update({self._fold(alias): name for alias in (name, *aliases)})
            return factory

        return add

    def snapshot(self) -> "Registry[T]":
        """A copy that later registrations do not reach."""
        frozen = copy.copy(self)
        frozen._factories, frozen._aliases = dict(self._factories), dict(self._aliases)
        return frozen

    def __iter__(self) -> Iterator[str]:
        return iter([name for name in self._factories if name not in self._unlisted])

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._fold(name) in self._aliases

    def __getitem__(self, name: str) -> Callable[..., T]:
        is_listed_spelling = isinstance(name, str) and self._aliases.get(name) == name
        return self._factories[name if is_listed_spelling else self.resolve(name)]

    def resolve(self, name: str) -> str:
        """The listed spelling of `name`."""
        if name not in self:
            known = ", ".join(self._factories)
            raise ValueError(f"Unknown {self.kind} {name!r}; choose from: {known}")
        return self._aliases[self._fold(name)]

    def create(self, name: str, /, *args: Any, **values: Any) -> T:
        """Make an entry, with checked settings.

        Args:
            name: Its name, in any case. `catalog` lists the usual ones.
            *args: Arguments for its class or function.
            **values: Its settings.
        """
        return self[name](*args, **self._parse(name, values))

    def build(self, spec: Mapping[str, Any], *args: Any) -> T:
        """Make what a `Spec` describes."""
        values = dict(spec)
        return self.create(values.pop("name"), *args, **values)

    def build_with(self, spec: Mapping[str, Any], imposed: Mapping[str, Any]) -> T:
        """Like `build`. The `imposed` settings that are not None apply if the entry has them."""
        own = settings_of(self[spec["name"]])
        return self.build(
            {**spec} | {k: v for k, v in imposed.items() if k in own and v is not None}
        )

    def spec(self, choice: Any) -> Spec:
        """Describe a name, a dict with "name" or an instance. Defaults are written out, so a
        stored spec keeps its meaning if a default changes."""
        if isinstance(choice, str):
            name, values = choice, {}
        elif isinstance(choice, Mapping) and "name" in choice:
            values = dict(choice)
            name = values.pop("name")
        elif isinstance(choice, Configurable):
            name, values = self._name_of(type(choice)), choice._arguments
        else:
            raise TypeError(
                f"Give the {self.kind} as a name, a dict with 'name' or an instance, not {choice!r}"
            )
        defaults = {s.name: s.default for s in _listed(self[name]).values() if not s.required}
        settings = defaults | self._parse(name, values)
        settings.pop("name", None)  # a metric's own label is no part of its spec
        return {"name": self.resolve(name), **settings}

    def _parse(self, name: str, values: Mapping[str, Any]) -> dict[str, Any]:
        return parse_settings(f"The {self.kind} {name}", settings_of(self[name]), values)

    def _name_of(self, factory: type) -> str:
        for name, candidate in self._factories.items():
            if candidate is factory:
                return name
        raise ValueError(
            f"The {self.kind} {factory.__name__} is not registered, so a run could not be "
            "reopened with it. Decorate its class with `register`."
        )


def catalog(kind: str) -> dict[str, Entry]:
    """List a registry: every name, with a one-line summary and its settings.

    `kind` is "dataset", "initializer", "iterator", "layer", "loss", "metric", "network",
    "operator", "optimizer", "recipe", "schedule" or "task".
    """
    if kind not in _REGISTRIES:
        raise ValueError(f"Unknown kind {kind!r}; choose from: {', '.join(sorted(_REGISTRIES))}")
    registry = _REGISTRIES[kind]
    return {name: _entry(name, registry[name]) for name in registry}


def as_given(instance: Configurable) -> Spec:
    """A dict that stands for the instance wherever a run takes one: with no default added."""
    for registry in _REGISTRIES.values():
        if type(instance) in registry._factories.values():
            return {**instance._arguments, "name": registry._name_of(type(instance))}
    raise ValueError(f"{type(instance).__name__} is not registered; decorate it with `register`")


def users_entries() -> Iterator[tuple[str, str, Callable[..., Any]]]:
    """The kind, the name and the factory of each entry that is not the workbench's own."""
    for kind, registry in _REGISTRIES.items():
        for name, factory in registry._factories.items():
            if factory.__module__.partition(".")[0] != __name__.partition(".")[0]:
                yield kind, name, factory


def register_again(kind: str, name: str, factory: Callable[..., Any]) -> None:
    _REGISTRIES[kind].named(name)(factory)


def _listed(factory: Callable[..., Any]) -> Mapping[str, Setting]:
    settings, by_hand = settings_of(factory), getattr(factory, "_by_hand", ())
    return {k: v for k, v in settings.items() if k not in by_hand} if by_hand else settings


@functools.lru_cache(maxsize=1024)
def _entry(name: str, factory: Callable[..., Any]) -> Entry:
    summary = " ".join(inspect.cleandoc(factory.__doc__ or "").split("\n\n")[0].split())
    return Entry(name, summary, types.MappingProxyType(_listed(factory)))

"""The names and the annotations that new nodes get from the blocks around them."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any, Self

from workbench.ops.operator import Operator

KNOWN_ANNOTATIONS = "lr_mult", "wd_mult", "ctx_group", "force_mirroring", "mirror_stage"
"""Those that may be written without the two underscores on each side."""


class NameManager:
    """Names the symbols that are given none. Within `with NameManager():` the numbers start again
    at 0, so that building a network twice gives the same names twice.

    Examples:
        >>> with wb.name.NameManager():
        ...     wb.sym.relu(wb.sym.var("x")).name
        'relu0'
    """

    def __init__(self) -> None:
        self._counters: dict[str, Iterator[int]] = defaultdict(itertools.count)

    def get(self, name: str | None, hint: str) -> str:
        """The name for a new symbol.

        Args:
            name: The one that it was given, if any.
            hint: The word to number if it was given none.
        """
        return name or f"{hint}{next(self._counters[hint])}"

    def __enter__(self) -> Self:
        _managers.set((*_managers.get(), self))
        return self

    def __exit__(self, *error: object) -> None:
        _managers.set(_managers.get()[:-1])


class Prefix(NameManager):
    """Within `with Prefix("encoder_"):`, the names of all operators start with that.

    Args:
        prefix: The text to put in front.
    """

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        """The name for a new symbol, with the prefix in front.

        Args:
            name: The one that it was given, if any.
            hint: The word to number if it was given none.
        """
        return self._prefix + super().get(name, hint)


class AttrScope:
    """Within `with AttrScope(lr_mult="0.1"):`, every new symbol gets those attributes.

    Args:
        **attributes: Texts by name. An inner block's replace those of an outer one.
    """

    def __init__(self, **attributes: str) -> None:
        self._attributes = _checked(attributes)

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """This scope's attributes, together with a symbol's own.

        Args:
            attr: The symbol's own, which come first.
        """
        return {**self._attributes, **(attr or {})}

    def __enter__(self) -> Self:
        _scopes.set((*_scopes.get(), self))
        return self

    def __exit__(self, *error: object) -> None:
        _scopes.set(_scopes.get()[:-1])


_managers: ContextVar[tuple[NameManager, ...]] = ContextVar("names", default=(NameManager(),))
_scopes: ContextVar[tuple[AttrScope, ...]] = ContextVar("attributes", default=())


def name_for(operator: Operator, given: str | None = None) -> str:
    """Such as "convolution3" for a node that was given none."""
    stem = operator._stem or re.sub("^_(contrib|linalg|image)_", "", operator.op_name).lower()
    return _managers.get()[-1].get(given, stem)


def annotations_for(own: Mapping[str, str] | None, is_operator: bool = False) -> dict[str, str]:
    """A new node's `own`, after those of the scopes around it."""
    found = dict(own or {})
    for scope in reversed(_scopes.get()):
        found = scope.get(found)
    return on_node(found, is_operator)


def on_node(attributes: Mapping[str, str], is_operator: bool) -> dict[str, str]:
    """Under the keys that a node keeps them by."""
    pairs = _checked(attributes).items()
    return {marked(k) if is_operator or k in KNOWN_ANNOTATIONS else k: text for k, text in pairs}


def is_annotation(keyword: str) -> bool:
    return keyword in KNOWN_ANNOTATIONS or keyword == marked(keyword)


def marked(key: str) -> str:
    """In a graph file, underscores tell an annotation from an operator's setting."""
    return key if key.startswith("__") and key.endswith("__") else f"__{key}__"


def _checked(attributes: Mapping[str, Any]) -> dict[str, str]:
    for key, value in attributes.items():
        if not isinstance(value, str):
            raise ValueError(f"The attribute {key} must be text, not {value!r}")
    return dict(attributes)

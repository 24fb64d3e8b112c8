"""A page as a tree of elements. Text is never parsed as HTML, so users' text stays text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, Union

Child: TypeAlias = Union["Node", str, Iterable["Child"], None]
Encoded: TypeAlias = str | list[Any]
"""Text, or `[tag, attributes, children]`, ready for JSON."""


@dataclass(frozen=True, slots=True)
class Action:
    """What the `click`, `change` or `upload` of an element calls. `name` tells it from every other
    action on the page, so it includes whatever the action is about."""

    name: str
    call: Callable[..., object]


@dataclass(frozen=True, slots=True)
class Node:
    """An element. A lesson can hide it by any of its `names`."""

    tag: str
    attributes: dict[str, Any]
    children: list["Node | str"]
    names: tuple[str, ...] = ()


def h(tag: str, *children: Child, names: Iterable[str] = (), **attributes: Any) -> Node:
    """An element such as `h("div.wb-row", "text", aria_label="Row")`. Children may be nested in
    lists. Those that are None are left out, as are attributes that are None or False."""
    tag, *classes = tag.split(".")
    given = {k.replace("_", "-"): v for k, v in attributes.items() if not (v is None or v is False)}
    if classes:
        given["class"] = " ".join(classes)
    return Node(tag, given, list(_flattened(children)), tuple(names))


def differences(old: Encoded, new: Encoded, path: tuple[int, ...] = ()) -> Iterator[list[Any]]:
    """The `[path, subtree]` pairs that turn one encoded tree into another."""
    if old == new:
        return
    if isinstance(old, list) and old[:2] == new[:2] and len(old[2]) == len(new[2]):
        for index, pair in enumerate(zip(old[2], new[2], strict=True)):
            yield from differences(*pair, path=(*path, index))
    else:
        yield [path, new]


def _flattened(children: Iterable[Child]) -> Iterator[Node | str]:
    for child in children:
        if isinstance(child, Node | str):
            yield child
        elif child is not None:
            yield from _flattened(child)

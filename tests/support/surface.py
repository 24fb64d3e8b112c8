"""Everything that programs may rely on, a line for each. To accept a change, from the root:

python tests/support/surface.py > tests/released/surface.txt
"""

import argparse
import ast
import functools
import inspect
import re
import sys
import textwrap
import typing

import numpy as np

import workbench as wb
import workbench_widgets
from workbench import cli
from workbench.base import registry

_ROOTS = (*wb.__path__, *workbench_widgets.__path__)
_INNER = "__init__", "__new__", "__post_init__", "__repr__", "__getstate__", "__annotate_func__"


def lines():
    classes = {}
    found = [line for module in (wb, workbench_widgets) for line in _module(module, classes, {})]
    done = set()
    while waiting := [kind for kind in classes if kind not in done]:
        done.update(waiting)
        found += [line for kind in waiting for line in _members(kind, classes)]
    return sorted({*found, *_registries(), *_flags("workbench", cli.new_parser())})


def _is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("workbench")


def _module(module, classes, walked, path=None):
    path = walked[module] = path or module.__name__
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value) and value in walked:  # its second name
            yield f"{path}.{name} = {walked[value]}"
        elif inspect.ismodule(value):
            yield from _module(value, classes, walked, f"{path}.{name}")
        else:
            yield f"{path}.{name}{_signature(value, classes)}"
            _note(value, classes)


def _members(kind, classes):
    """Inherited members are listed under each public class, so that bases can move."""
    inspect.getmembers(kind)  # some methods are made when they are first used
    for base in filter(_is_ours, kind.__mro__):
        hints, names = inspect.get_annotations(base), _defined_in(base)
        for name in (*hints, *names):
            if name.startswith("_") and (not name.endswith("__") or name in _INNER):
                continue
            member = inspect.getattr_static(kind, name, None)
            _note(hints.get(name), classes)
            if isinstance(member, property):
                _signature(member.fget, classes)
            is_called = isinstance(member, classmethod | staticmethod) or inspect.isfunction(member)
            signature = _signature(getattr(kind, name), classes) if is_called else ""
            yield f"{kind.__name__}.{name}{signature}"


@functools.cache
def _defined_in(kind):
    """Its own methods and attributes, and those that it gives its instances."""
    own = (
        name
        for name, value in vars(kind).items()
        if not name.startswith("_")
        or (inspect.isfunction(value) and value.__code__.co_filename.startswith(_ROOTS))
    )
    nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind))))
    stored = (n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store))
    return [*own, *(n.attr for n in stored if getattr(n.value, "id", None) == "self")]


def _signature(value, classes):
    """Without annotations, which differ between Pythons. What it returns is public too."""
    is_class = inspect.isclass(value)
    if not callable(value) or (is_class and issubclass(value, Exception | np.generic)):
        return ""
    is_plain = not is_class or value.__init__ is object.__init__
    signature = inspect.signature(value if is_plain else value.__init__)
    _note(signature.return_annotation, classes)
    parameters = [
        p.replace(annotation=p.empty)
        for p in signature.parameters.values()
        if p.name != "self" and not p.name.startswith("_")
    ]
    return re.sub(" at 0x[0-9a-f]+", "", str(inspect.Signature(parameters)))


def _note(hint, classes):
    if inspect.isclass(hint) and _is_ours(hint) and not typing.get_args(hint):
        classes[hint] = None
    for part in typing.get_args(hint):
        _note(part, classes)


def _registries():
    for kind in registry._REGISTRIES:
        for name, entry in wb.catalog(kind).items():
            settings = (
                s.name if s.required else f"{s.name}={s.default!r}" for s in entry.settings.values()
            )
            yield f"{kind} {name}({', '.join(settings)})"


def _flags(command, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, own in action.choices.items():
                yield from _flags(f"{command} {name}", own)
        else:
            yield from (
                f"$ {command} {flag}" for flag in action.option_strings or [action.dest.upper()]
            )


if __name__ == "__main__":
    sys.stdout.write("".join(f"{line}\n" for line in lines()))

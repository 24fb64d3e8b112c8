"""What Shift-Tab shows of an operator's function: its inputs and its settings."""

import contextlib
import functools
import inspect
import re
from collections.abc import Iterator
from inspect import Parameter
from typing import Any

from workbench.base.settings import Setting, settings_of

_EXAMPLES: dict[type, Any] = {int: 1, float: 1.0, tuple: (1,), str: ""}
_INPUTS = {
    "data": "An input.",
    "label": "The targets, which get no gradient.",
    "mean": "The running mean.",
    "variance": "The running variance.",
}
_SECTIONS = re.compile(
    r"(?P<about>.*?)(?:^Args:\n(?P<args>.*?))?(?P<rest>\n^(?:Returns|Examples):.*)?", re.S | re.M
)
_ENTRY = re.compile(r"^    ([*\w]+):(.*(?:\n        .*)*)", re.M)


@functools.lru_cache(1024)
def possible_inputs(definition: Any) -> dict[str, str]:
    """The role of each input that the operator has with some choice of its settings."""
    found: dict[str, str] = {}
    for values in _variations(definition):
        with contextlib.suppress(Exception):  # it may need settings that fit together
            example = object.__new__(definition)
            vars(example).update(values)
            inputs = example.inputs()
            found = inputs | found if found.keys() <= inputs.keys() else found | inputs
    return found


def signature_of(definition: Any, *extras: str) -> inspect.Signature:
    """The inputs, then the settings, then `extras`, which are None unless they are given."""
    settings = _shown_settings(definition)
    if is_variadic := _is_variadic(definition):
        parameters = [Parameter("data", Parameter.VAR_POSITIONAL)]
    else:
        names = (name for name in possible_inputs(definition) if name not in settings)
        parameters = [Parameter(n, Parameter.POSITIONAL_OR_KEYWORD, default=None) for n in names]
    kind = Parameter.KEYWORD_ONLY if is_variadic else Parameter.POSITIONAL_OR_KEYWORD
    parameters += (Parameter(s.name, kind, default=s.default) for s in settings.values())
    taken = {parameter.name for parameter in parameters}
    parameters += (
        Parameter(n, Parameter.KEYWORD_ONLY, default=None) for n in extras if n not in taken
    )
    if definition._takes_any_arguments:
        parameters.append(Parameter("arguments", Parameter.VAR_KEYWORD))
    return inspect.Signature(parameters)


def manual_of(definition: Any, **extras: str) -> str:
    """Its docstring, with a line for each argument, in the docstring's own words if it has any."""
    parts = _SECTIONS.fullmatch(f"{inspect.getdoc(definition)}\n")
    assert parts is not None
    own = {name: " ".join(text.split()) for name, text in _ENTRY.findall(parts["args"] or "")}
    if _is_variadic(definition):
        lines = {"*data": "The inputs, each as an argument of its own."}
    else:
        roles = possible_inputs(definition).items()
        lines = {name: _INPUTS.get(role, f"The learned {role}.") for name, role in roles}
    lines |= {name: _described(setting) for name, setting in _shown_settings(definition).items()}
    entries = "".join(f"\n    {name}: {line}" for name, line in (lines | own | extras).items())
    return f"{parts['about'].rstrip()}\n\nArgs:{entries}\n{parts['rest'] or ''}".rstrip()


def _is_variadic(definition: Any) -> bool:
    return "num_args" in settings_of(definition) or definition._takes_any_arguments


def _shown_settings(definition: Any) -> dict[str, Setting]:
    return {name: s for name, s in settings_of(definition).items() if s.type is not object}


def _described(setting: Setting) -> str:
    if setting.name == "num_args":
        return "How many inputs there are, which is counted for you."
    kind = setting._expected
    usual = "It must be given" if setting.required else f"By default {setting.default!r}"
    return f"{kind[0].upper()}{kind[1:]}. {usual}."


def _variations(definition: Any) -> Iterator[dict[str, Any]]:
    """The default settings, and then each other value of each switch and choice."""
    settings = settings_of(definition).values()
    usual = {s.name: _EXAMPLES.get(s.type) if s.required else s.default for s in settings}
    usual |= {s.name: s.choices[0] for s in settings if s.required and s.choices}
    yield usual
    for setting in settings:
        for value in setting.choices or (False, True) * (setting.type is bool):
            yield usual | {setting.name: value}

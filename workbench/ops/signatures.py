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
    "data": "An input",
    "label": "The targets, which get no gradient",
    "mean": "The running mean",
    "variance": "The running variance",
}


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
    settings = settings_of(definition)
    if is_variadic := "num_args" in settings:
        parameters = [Parameter("data", Parameter.VAR_POSITIONAL)]
    else:
        names = (name for name in possible_inputs(definition) if name not in settings)
        parameters = [Parameter(n, Parameter.POSITIONAL_OR_KEYWORD, default=None) for n in names]
    kind = Parameter.KEYWORD_ONLY if is_variadic else Parameter.POSITIONAL_OR_KEYWORD
    parameters += (Parameter(s.name, kind, default=s.default) for s in settings.values())
    taken = {parameter.name for parameter in parameters}
    parameters += (
        Parameter(name, Parameter.KEYWORD_ONLY, default=None)
        for name in extras
        if name not in taken
    )
    return inspect.Signature(parameters)


def manual_of(definition: Any, **extras: str) -> str:
    """Its docstring, with a line for each argument: the docstring's own, if it has one."""
    settings = settings_of(definition)
    if "num_args" in settings:
        lines = {"*data": "The inputs, each as an argument of its own"}
    else:
        roles = possible_inputs(definition).items()
        lines = {name: _INPUTS.get(role, f"The learned {role}") for name, role in roles}
    lines |= {name: _described(setting) for name, setting in settings.items()}
    text, *examples = re.split(r"(?=\n\nExamples:)", inspect.getdoc(definition) or "")
    summary, _, own = text.partition("\n\nArgs:")
    lines |= dict(re.findall(r"\n    (\S+): (.*?)\.?(?=\n    \S|\s*\Z)", own, re.DOTALL))
    arguments = "".join(f"\n    {name}: {line}." for name, line in (lines | extras).items())
    return "".join([f"{summary}\n\nArgs:{arguments}", *examples])


def _described(setting: Setting) -> str:
    if setting.name == "num_args":
        return "How many inputs there are, which is counted for you"
    kind = setting._expected
    usual = "It must be given" if setting.required else f"By default {setting.default!r}"
    return f"{kind[0].upper()}{kind[1:]}. {usual}"


def _variations(definition: Any) -> Iterator[dict[str, Any]]:
    """The default settings, and then each other value of each switch and choice."""
    settings = settings_of(definition).values()
    usual = {s.name: _EXAMPLES.get(s.type) if s.required else s.default for s in settings}
    usual |= {s.name: s.choices[0] for s in settings if s.required and s.choices}
    yield usual
    for setting in settings:
        for value in setting.choices or (False, True) * (setting.type is bool):
            yield usual | {setting.name: value}

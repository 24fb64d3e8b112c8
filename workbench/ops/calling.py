"""The functions that `nd` and `sym` offer for each operator."""

import difflib
import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from workbench.backend.devices import Device
from workbench.base.errors import raises_mxnet_errors
from workbench.base.settings import settings_of
from workbench.ops.operand import Operand
from workbench.ops.operator import OPERATORS, Operator, create_operator
from workbench.ops.signatures import manual_of, possible_inputs, signature_of

T = TypeVar("T")

_EXTRAS = {
    "nd": {"out": "An array to write the result into.", "name": "A name for error messages."},
    "sym": {"name": "The name of the node.", "attr": "A dict of texts to keep with the node."},
}


@raises_mxnet_errors
def split_arguments(
    name: str, args: tuple[Any, ...], kwargs: Mapping[str, Any], array_type: type[T]
) -> tuple[Operator, dict[str, T]]:
    """Sort a call such as `clip(x, 0, a_max=6)` into the operator and its inputs."""
    settings = settings_of(OPERATORS[name])
    if "num_args" in settings and args and isinstance(args[0], list | tuple):
        raise TypeError(f"{name} takes each input as an argument of its own, as in {name}(*inputs)")
    # Beyond the inputs None is a setting, as in sum(x, None).
    most = len(args) if "num_args" in settings else len(possible_inputs(OPERATORS[name]))
    are_inputs = [isinstance(a, array_type) or (a is None and i < most) for i, a in enumerate(args)]
    leading = [*are_inputs, False].index(False)
    attributes = dict(zip(settings, args[leading:], strict=False))
    for key, value in (*enumerate(args[leading:]), *kwargs.items()):
        # A NumPy array may be a setting, such as a shape.
        is_setting = key in settings if isinstance(key, str) else leading >= most
        is_foreign = isinstance(value, Operand) or (
            isinstance(value, np.ndarray) and not is_setting
        )
        if is_foreign and not isinstance(value, array_type):
            kinds = f"{array_type.__name__}, not {type(value).__name__}"
            raise TypeError(f"{name}: each input must be of type {kinds}")
    if len(attributes) < len(args) - leading or attributes.keys() & kwargs.keys():
        raise TypeError(
            f"{name} takes inputs of type {array_type.__name__}, and then each of these settings "
            f"once: {', '.join(settings) or 'none'}"
        )
    given = {key: value for key, value in kwargs.items() if isinstance(value, array_type)}
    attributes |= {key: value for key, value in kwargs.items() if key not in given}
    if "num_args" in settings:
        attributes.setdefault("num_args", leading + len(given))
    if attributes.get("dtype") is not None:
        attributes["dtype"] = np.dtype(attributes["dtype"]).name
    if isinstance(attributes.get("ctx"), Device):
        attributes["ctx"] = str(attributes["ctx"])
    optional = {key for key, setting in settings.items() if setting.allows_none}
    meant = {k: v for k, v in attributes.items() if v is not None or k in optional}
    operator = create_operator(name, meant)
    expected, positional = list(operator.inputs()), args[:leading]
    if leading > len(expected):  # so None stands for inputs that these settings leave out
        positional = tuple(value for value in positional if value is not None)
    for position, value in enumerate(positional):
        if value is not None:
            if position >= len(expected) or expected[position] in given:
                raise TypeError(f"{name} got too many inputs; it takes {', '.join(expected)}")
            given[expected[position]] = value
    if unknown := [key for key in given if key not in expected]:
        raise TypeError(f"{name} has no input {unknown[0]!r}; it takes {', '.join(expected)}")
    return operator, given


def operator_function(namespace: str, name: str, call: Callable[..., T]) -> Callable[..., T]:
    """`namespace.name`, as a documented function that passes its name on to `call`."""
    if name not in OPERATORS:
        similar = ", ".join(difflib.get_close_matches(name, OPERATORS))
        hint = f" Similar operators: {similar}." if similar else ""
        raise AttributeError(
            f"{namespace} has no {name!r}.{hint} wb.catalog('operator') lists all operators."
        )
    return _documented(namespace, name, OPERATORS.resolve(name), OPERATORS[name], call)


@functools.lru_cache(1024)
def _documented(
    namespace: str, name: str, listed: str, definition: Any, call: Callable[..., T]
) -> Callable[..., T]:
    def function(*inputs: Any, **attributes: Any) -> T:
        return call(listed, *inputs, **attributes)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = manual_of(definition, **_EXTRAS[namespace])
    vars(function)["__signature__"] = signature_of(definition, *_EXTRAS[namespace])
    return function

"""The further distributions of `nd.random`, all those of `sym.random`, and `wb.random`."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from types import ModuleType
from typing import Any

from workbench import nd, random, sym
from workbench.compat.namespaces import add, adds_to
from workbench.graph.symbol import Symbol
from workbench.ops.operand import Operand

_REQUIRED = Parameter.empty

# The meaning of each, and its parameters with their defaults and meanings.
_DISTRIBUTIONS: dict[str, tuple[str, dict[str, tuple[Any, str]]]] = {
    "uniform": (
        "Values spread evenly between two bounds",
        {"low": (0, "The lower bound"), "high": (1, "The upper bound")},
    ),
    "normal": ("Gaussian values", {"loc": (0, "The mean"), "scale": (1, "The standard deviation")}),
    "randint": (
        "Whole numbers, all equally likely",
        {"low": (_REQUIRED, "The smallest"), "high": (_REQUIRED, "The first that is too large")},
    ),
    "poisson": ("Counts of independent events", {"lam": (1, "The mean count")}),
    "exponential": ("Waiting times between independent events", {"scale": (1, "The mean time")}),
    "gamma": (
        "Values from a gamma distribution",
        {"alpha": (1, "Its shape"), "beta": (1, "Its scale")},
    ),
    "negative_binomial": (
        "Counts of failures before enough successes",
        {"k": (1, "The number of successes"), "p": (1, "The probability of each")},
    ),
    "generalized_negative_binomial": (
        "Counts that spread more widely than Poisson's",
        {"mu": (1, "The mean"), "alpha": (1, "The variance is mu + alpha·mu²")},
    ),
}
_OPTIONS = {
    "shape": "The sides of the result, or of what is drawn for each element of array parameters",
    "dtype": "The dtype of the result",
    "ctx": "The device of an array, by default the current one",
    "out": "An array to fill, which gives the shape",
    "name": "The name of a symbol",
}


def _sampler(namespace: ModuleType, name: str) -> Callable[..., Any]:
    """Numbers go to the operator `_random_<name>`, and arrays or symbols to `_sample_<name>`."""
    meaning, own = _DISTRIBUTIONS[name]
    described = own | {key: (None, text) for key, text in _OPTIONS.items()}
    if namespace is sym:
        del described["out"]
    signature = inspect.Signature(
        [
            Parameter(k, Parameter.POSITIONAL_OR_KEYWORD, default=d)
            for k, (d, _) in described.items()
        ]
    )

    def function(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        parameters = [given.pop(key, default) for key, (default, _) in own.items()]
        if name == "exponential":
            parameters = [1 / parameters[0]]  # the operators take the rate
        are_arrays = {isinstance(parameter, Operand) for parameter in parameters}
        if len(are_arrays) > 1:
            raise ValueError(f"{name} takes its parameters all as numbers, or none of them")
        if True in are_arrays:
            given.pop("ctx", None)  # the result is where the parameters are
        operator = f"_sample_{name}" if True in are_arrays else f"_random_{name}"
        return getattr(namespace, operator)(*parameters, **given)

    function.__name__ = function.__qualname__ = name
    lines = "".join(f"\n    {key}: {text}." for key, (_, text) in described.items())
    function.__doc__ = f"{meaning}.\n\nArgs:{lines}"
    vars(function)["__signature__"] = signature
    return function


@adds_to(sym.random)
def randn(*shape: int, loc: float = 0, scale: float = 1, **options: Any) -> Symbol:
    """Gaussian values, with each side as an argument.

    Args:
        *shape: The sides of the result.
        loc: The mean.
        scale: The standard deviation.
        **options: A `dtype` and a `name`.
    """
    return sym._random_normal(loc, scale, shape, **options)


for _namespace in (nd, sym):
    _further = (name for name in _DISTRIBUTIONS if name not in _namespace.random.__all__)
    add(_namespace.random, **{name: _sampler(_namespace, name) for name in _further})
add(random, **{name: getattr(nd.random, name) for name in nd.random.__all__})

"""Checking names and arguments against the installed CuPy, which imports without a GPU."""

import functools
import inspect
import re

import cupy


def find(path):
    return functools.reduce(getattr, path.split("."), cupy)


def check_call(path, args, kwargs):
    """Raises TypeError unless CuPy's function takes so many arguments, with these keywords."""
    _check(path, len(args), tuple(kwargs))


def like(path):
    """Decorates the stand-in for one of CuPy's functions or methods."""

    def decorate(function):
        @functools.wraps(function)
        def checked(*args, **kwargs):
            check_call(path, args[function.__name__ == "__init__" :], kwargs)
            return function(*args, **kwargs)

        find(path)
        return checked

    return decorate


@functools.cache
def _check(path, count, keywords):
    try:
        _signature(find(path)).bind(*[None] * count, **dict.fromkeys(keywords))
    except TypeError as error:
        raise TypeError(f"cupy.{path}: {error}") from None


def _signature(function):
    if isinstance(function, cupy.ufunc):
        inputs = ", ".join(f"x{i}" for i in range(function.nin))
        return _parsed(f"{inputs}, out=None, *, casting=None, dtype=None")
    try:
        return inspect.signature(function)
    except ValueError:  # Cython leaves it at the top of the docstring
        listed = re.match(r"\s*[\w.]+\((.*?)\)( ->.*)?$", function.__doc__, re.MULTILINE)[1]
        return _parsed(listed.replace("()", "None"))


def _parsed(listed):
    """Without the C types and the annotations."""
    parts = (part.partition("=") for part in listed.split(",") if part.strip())
    plain = (name.partition(":")[0].split()[-1] + "=None" * bool(sign) for name, sign, _ in parts)
    return inspect.signature(eval(f"lambda {', '.join(plain)}: None"))

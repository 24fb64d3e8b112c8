"""Shift-Tab is the manual: every public callable explains itself, and its examples are true."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import workbench as wb

reference = runpy.run_path(str(Path(__file__).parents[1] / "scripts/reference.py"))


def public():
    found = {}
    for path, names in reference["namespaces"]().items():
        for name, value in names.items():
            inner = {f".{own}": member for own, member in reference["members"](value).items()}
            for suffix, each in ({"": value} | inner).items():
                found.setdefault(
                    id(getattr(each, "__func__", each)), (f"{path}.{name}{suffix}", each)
                )
    return dict(found.values())


PUBLIC = public()
EXAMPLES = {
    text: name for name, value in PUBLIC.items() if ">>> " in (text := inspect.getdoc(value) or "")
}


def unexplained(value):
    """A method that overrides another has its docstring, and a class those of its bases."""
    texts = [inspect.getdoc(each) or "" for each in getattr(value, "__mro__", [value])]
    if not texts[0]:
        return ["all of it"]
    if inspect.isfunction(value) and value.__doc__ is None and "*args" in texts[0]:
        return []  # it only names what the overridden method describes
    words = set(re.findall(r"\w+", " ".join(texts)))
    return [
        parameter.name
        for parameter in reference["parameters"](value) or ()
        if parameter.name not in words
        and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]


def test_every_public_callable_explains_its_arguments():
    assert {name: gaps for name, value in PUBLIC.items() if (gaps := unexplained(value))} == {}


def test_the_check_notices_a_missing_argument():
    def scale(values, factor):
        """Multiply `values`."""

    assert unexplained(scale) == ["factor"]


@pytest.mark.parametrize("text", EXAMPLES, ids=EXAMPLES.get)
def test_examples_are_true(text):
    test = doctest.DocTestParser().get_doctest(text, {"wb": wb, "np": np}, EXAMPLES[text], None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    report = []
    assert not doctest.DocTestRunner(optionflags=flags).run(test, out=report.append).failed, (
        "".join(report)
    )

"""MXNet's specialised operators give its stored results on a GPU too."""

import pytest

import workbench as wb
from golden import compat, operators, store

NAMES = "alignment detection image_operators linear_algebra warps contrib_operators"
MODULES = [compat.MODULES[name] for name in NAMES.split()]
LAST_CASES = {case.operator: case for module in MODULES for case in module.CASES}
SCRIPTS = [script for module in MODULES for script in getattr(module, "SCRIPTS", ())]


@pytest.mark.parametrize("operator", LAST_CASES)
def test_operator_in_an_executor(gpu, monkeypatch, operator):
    monkeypatch.setattr(wb, "cpu", lambda: gpu)
    with gpu:
        found = operators.results(wb, case := LAST_CASES[operator])
    store.assert_agree(found, compat.stored()[str(case)])


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.__name__)
def test_script(gpu, script):
    with gpu:
        assert wb.nd.zeros(1).context == gpu
        store.assert_agree(script(wb), compat.stored()[script.__name__])

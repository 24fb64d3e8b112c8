"""The further operators and settings, with a GPU wherever MXNet's results came from the CPU."""

from types import SimpleNamespace

import pytest

import workbench as wb
from golden import operators, store
from golden.compat import everyday_operators, further_settings, stored

MODULES = everyday_operators, further_settings


@pytest.fixture
def mx(gpu):
    with gpu:
        yield SimpleNamespace(**vars(wb) | {"cpu": lambda: gpu})


@pytest.mark.parametrize("case", [case for module in MODULES for case in module.CASES], ids=str)
def test_operator(mx, case):
    store.assert_agree(operators.results(mx, case), stored()[str(case)])


@pytest.mark.parametrize("script", [s for module in MODULES for s in module.SCRIPTS])
def test_script(mx, script):
    store.assert_agree(script(mx), stored()[script.__name__])

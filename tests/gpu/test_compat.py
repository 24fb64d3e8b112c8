"""What `workbench.compat` adds, with a GPU wherever MXNet's results came from the CPU."""

from types import SimpleNamespace

import pytest

import workbench as wb
from golden import compat, operators, store
from support.taping import taped

# Images are decoded on the host, and test_modules.py has the modules.
MODULES = [module for name, module in compat.MODULES.items() if name not in ("images", "modules")]
SCRIPTS = [script for module in MODULES for script in getattr(module, "SCRIPTS", ())]


@pytest.fixture
def mx(gpu):
    with gpu:
        assert wb.nd.eye(2).context == gpu
        yield SimpleNamespace(**vars(wb) | {"cpu": lambda number=0: wb.cpu() if number else gpu})


@pytest.mark.parametrize("case", compat.CASES, ids=str)
def test_operator_in_an_executor(mx, case):
    store.assert_agree(operators.results(mx, case), compat.stored()[str(case)])


@pytest.mark.parametrize("case", compat.CASES, ids=str)
def test_operator_on_the_tape(gpu, case):
    store.assert_agree(taped(case, gpu), taped(case, wb.cpu()))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.__name__)
def test_script(mx, script):
    store.assert_agree(script(mx), compat.stored()[script.__name__])

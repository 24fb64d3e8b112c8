import itertools
import types

import pytest

from support.panels import Page
from workbench_widgets import Workbench
from workbench_widgets.app import workbench
from workbench_widgets.core import notebook, panel


@pytest.fixture(autouse=True)
def _close_panels():
    yield
    for shown in list(panel._panels):
        shown.close()


@pytest.fixture
def variables(monkeypatch):
    """A notebook's namespace."""
    shell = types.SimpleNamespace(user_ns={})
    monkeypatch.setattr(notebook, "get_ipython", lambda: shell)
    return shell.user_ns


@pytest.fixture
def cell(monkeypatch):
    """Runs one and the same cell, which makes a workbench."""
    requests = itertools.count()
    execution = lambda: notebook.Execution("cell", str(next(requests)))  # noqa: E731
    monkeypatch.setattr(workbench.Execution, "current", execution)
    return lambda *run, **arguments: Page(Workbench(*run, **arguments))


@pytest.fixture
def page(cell, data):
    return cell(model="mlp", data=data, epochs=2)

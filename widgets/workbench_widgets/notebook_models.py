"""The Symbols and Blocks that the notebook's variables hold."""

from collections.abc import Callable
from typing import Any

from IPython.core.getipython import get_ipython

import workbench as wb
from workbench_widgets.choices import Choice, follow_cells


class NotebookModels:
    """Keeps them in a menu. `on_rebound` is called when the chosen one's variable changes."""

    def __init__(self, menu: Choice, on_rebound: Callable[[], None]) -> None:
        self._menu, self._on_rebound = menu, on_rebound
        self._offered: dict[str, Any] = {}
        follow_cells(self)
        self.refresh()

    def refresh(self) -> None:
        shell, chosen = get_ipython(), self._menu.menu.value
        variables = dict(shell.user_ns) if shell else {}
        found = {
            f"{name} (notebook)": value
            for name, value in variables.items()
            if not name.startswith("_") and _is_network(value)
        }
        for label in self._offered.keys() - found.keys() - {chosen}:
            del self._offered[label]
            self._menu.withdraw(label, chosen)
        for label, model in found.items():
            if self._offered.get(label) is not model:
                self._offered[label] = model
                self._menu.offer(label, model, choose=False)
                if label == chosen:
                    self._on_rebound()


def _is_network(value: Any) -> bool:
    # By type, since asking an unknown object for its class may run its code.
    if issubclass(type(value), wb.sym.Symbol):
        return len(value) == 1 and value.list_arguments() != [value.name]
    return issubclass(type(value), wb.gluon.Block) and not isinstance(value, wb.gluon.loss.Loss)

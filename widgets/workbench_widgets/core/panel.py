"""What all panels share: the style sheet, and errors shown in words."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from html import escape
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets.browser import Bridge

_WORDED_FOR_USERS = wb.RunError, ValueError, OSError, MemoryError, ModuleNotFoundError


def styled(widget: Any, *classes: str) -> Any:
    for name in classes:
        widget.add_class(name)
    return widget


def set_visible(widget: Any, visible: bool) -> None:
    widget.layout.display = None if visible else "none"


@contextlib.contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """A list that gets the lines of the block's warnings, which would vanish in a callback."""
    lines: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        yield lines
    lines += (line for warning in caught for line in str(warning.message).splitlines())


class Message(widgets.HTML):  # type: ignore[misc]
    """A line of information or an error. Empty, it takes no room."""

    def __init__(self) -> None:
        super().__init__()
        self.show("")

    def show(self, text: str, is_error: bool = False) -> None:
        role = "alert" if is_error else "status"
        self.value = f'<div class="wb-message" role="{role}">{escape(text)}</div>' if text else ""
        set_visible(self, bool(text))

    @contextlib.contextmanager
    def catching(self) -> Iterator[None]:
        """Show any error of the block; in a callback it would otherwise vanish."""
        try:
            yield
        except Exception as error:
            self.show(str(error) if isinstance(error, _WORDED_FOR_USERS) else repr(error), True)


class Panel(widgets.VBox):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.add_class("wb-panel")
        self._bridge = Bridge()
        self._message = Message()
        self._listeners: list[Callable[[], None]] = []

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}>"  # the default would put every child's state in the notebook
        )

    def _lay_out(self, *children: Any) -> None:
        self.children = (*children, self._bridge)

    def _on_change(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    def _notify(self) -> None:
        for listener in self._listeners:
            listener()

    def _callback(self, action: Callable[[], object]) -> Callable[..., None]:
        """`action` as a widget callback, which clears this panel's message and shows errors."""

        def callback(*_: object) -> None:
            self._message.show("")
            with self._message.catching():
                action()

        return callback

    def _button(self, label: str, icon: str, tooltip: str, action: Callable[[], object]) -> Any:
        button = widgets.Button(description=label, icon=icon, tooltip=tooltip)
        button.on_click(self._callback(action))
        return button

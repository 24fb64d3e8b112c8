"""The picture that a saved notebook shows in place of a panel, where there is no kernel."""

import base64
import time
import uuid
from collections.abc import Callable

from IPython.display import display

from workbench_widgets.drawing import png_of
from workbench_widgets.figures import Figure, have_points

_SECONDS = 20  # between two pictures of a run that is training


class Still:
    """An output of its own, which the style sheet hides beside a live panel. As a part of the
    panel's output, each new picture would rebuild the panel."""

    def __init__(self, figures: Callable[[], list[Figure]]) -> None:
        self._figures, self._id = figures, uuid.uuid4().hex
        self._shown: list[Figure] = []
        self._looked_at = time.monotonic()

    def display(self) -> None:
        self._show(self._with_points(), is_update=False)

    def update(self, is_training: bool) -> None:
        if is_training and time.monotonic() - self._looked_at < _SECONDS:
            return
        self._looked_at = time.monotonic()
        if (figures := self._with_points()) != self._shown:
            self._show(figures, is_update=True)

    def _with_points(self) -> list[Figure]:
        figures = self._figures()
        return figures if have_points(figures) else []

    def _show(self, figures: list[Figure], is_update: bool) -> None:
        self._shown = figures
        content = {"text/plain": ""}
        if figures:
            picture = base64.b64encode(png_of(figures)).decode()
            content = {"image/png": picture, "text/plain": "<The panel's charts>"}
        display(content, raw=True, display_id=self._id, update=is_update)  # type: ignore[no-untyped-call]

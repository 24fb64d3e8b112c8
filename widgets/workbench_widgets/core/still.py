"""The picture that a saved notebook shows in place of a panel, where there is no kernel."""

import base64
import time
import uuid
from collections.abc import Callable
from typing import NamedTuple

from IPython.display import display

from workbench_widgets.charts.drawing import png_of
from workbench_widgets.charts.figures import Figure, have_points

_SECONDS = 20  # between two pictures of a run that is training


class Picture(NamedTuple):
    charts: list[Figure]
    caption: str


class Still:
    """An output of its own, which the style sheet hides beside a live panel. As a part of the
    panel's output, each new picture would rebuild the panel.

    A reloaded page has forgotten which output that is, so `send` also takes each picture to the
    panel's script, which finds the output by its metadata.
    """

    def __init__(self, picture: Callable[[], Picture], send: Callable[[object], None]) -> None:
        self._picture, self._send, self._id = picture, send, uuid.uuid4().hex
        self._shown: Picture | None = None
        self._looked_at = time.monotonic()

    def display(self) -> None:
        self._show(self._with_points(), is_update=False)

    def update(self, is_training: bool) -> None:
        if is_training and time.monotonic() - self._looked_at < _SECONDS:
            return
        self._looked_at = time.monotonic()
        if (picture := self._with_points()) != self._shown:
            self._show(picture, is_update=True)

    def _with_points(self) -> Picture | None:
        picture = self._picture()
        return picture if have_points(picture.charts) else None

    def _show(self, picture: Picture | None, is_update: bool) -> None:
        self._shown = picture
        content, metadata = {"text/plain": ""}, {"workbench": self._id}
        if picture:
            png = base64.b64encode(png_of(*picture)).decode()
            content = {"image/png": png, "text/plain": f"<Charts of {picture.caption}>"}
        display(content, raw=True, metadata=metadata, display_id=self._id, update=is_update)  # type: ignore[no-untyped-call]
        if is_update:
            self._send({"type": "picture", "data": content, "metadata": metadata})

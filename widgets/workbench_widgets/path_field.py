"""A path that is typed, or filled in by an upload."""

from collections.abc import Sequence
from pathlib import Path

import ipywidgets as widgets

from workbench_widgets.panel import styled
from workbench_widgets.upload import Upload


class PathField:
    def __init__(self, label: str, hint: str, suggestions: Sequence[str] = ()) -> None:
        self.text = widgets.Combobox(
            description=label, placeholder=hint, options=suggestions, continuous_update=False
        )
        self.widgets = styled(self.text, "wb-full"), Upload(self._show)

    def get(self) -> str:
        return unquoted(self.text.value)

    def _show(self, path: Path) -> None:
        self.text.value = str(path)


def unquoted(path: str) -> str:
    """Windows' "Copy as path" adds quotes."""
    return path.strip().strip('"')

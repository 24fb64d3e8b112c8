"""`Plot`: what `run.plot()` returns."""

from collections.abc import Iterable
from pathlib import Path

from workbench.base import html
from workbench.base.files import PathLike, write_atomically
from workbench.runs.storage.plots.chart import Chart
from workbench.runs.storage.plots.svg import as_svg
from workbench.runs.storage.plots.text import as_text

_EMPTY = "There are no curves yet."


class Plot:
    """The curves of a run or a watch, as they stood when `plot` was called.

    A notebook shows it as a picture. In a terminal, or with `print`, it is drawn in characters.
    """

    def __init__(self, _charts: Iterable[Chart]) -> None:
        self._charts = [chart for chart in _charts if chart.curves]

    def save(self, path: PathLike) -> Path:
        """Write the picture as an SVG file, which browsers and word processors open.

        Args:
            path: The file's name, which must end in ".svg".

        Returns:
            The file's path.
        """
        if (file := Path(path).expanduser()).suffix.lower() != ".svg":
            raise ValueError(f"A plot is saved as SVG, so {file.name} must end in .svg")
        if not self._charts:
            raise ValueError(_EMPTY)
        write_atomically(file, as_svg(self._charts).encode())
        return file

    def __repr__(self) -> str:
        return "\n\n".join(map(as_text, self._charts)) or _EMPTY

    def _repr_svg_(self) -> str | None:
        return as_svg(self._charts) if self._charts else None

    def _repr_html_(self) -> html.Html | None:
        """A notebook that is not trusted shows SVG only as an image."""
        description = f"Curves of {html.listed(chart.metric for chart in self._charts)}"
        svg = self._repr_svg_()
        return html.image(svg.encode(), "svg+xml", description) if svg else None

"""`Plot`: what `run.plot()` returns. Importing it imports plotly."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any, Self

from plotly.graph_objects import Figure

from workbench.base.files import PathLike, write_atomically
from workbench.runs.storage.plots.chart import SPLITS, Chart
from workbench.runs.storage.plots.svg import COLOURS, COLUMNS, GREEN, as_image, as_svg
from workbench.runs.storage.plots.text import as_text

_EMPTY = "There are no curves yet."
_ROW_PIXELS, _MOST_CHANGES = 320, 30


class Plot(Figure):  # type: ignore[misc]
    """A plotly figure of the curves, as they stood when `plot` was called.

    Where plotly's script cannot run, a notebook shows a picture of them. In a terminal, or with
    `print`, they are drawn in characters. Neither follows changes that you make to the figure.
    """

    _charts: tuple[Chart, ...] = ()
    _ipython_display_ = None  # plotly's would leave the picture out

    @classmethod
    def _of(cls, charts: Iterable[Chart]) -> Self:
        plot = cls()
        plot._charts = tuple(chart for chart in charts if chart.curves)
        if count := len(plot._charts):
            rows, titles = -(-count // COLUMNS), [_plain(chart.metric) for chart in plot._charts]
            plot.set_subplots(rows, min(count, COLUMNS), subplot_titles=titles)
            plot.update_layout(height=rows * _ROW_PIXELS, margin={"t": 40, "b": 40})
        for number, chart in enumerate(plot._charts):
            plot._draw(chart, row=number // COLUMNS + 1, col=number % COLUMNS + 1)
        return plot

    def _draw(self, chart: Chart, **place: int) -> None:
        for split, curve in chart.curves.items():
            self.add_scatter(
                x=curve.x,
                y=curve.y,
                name=SPLITS[split],
                legendgroup=SPLITS[split],
                showlegend=all(trace.name != SPLITS[split] for trace in self.data),
                line_color=COLOURS[split],
                **place,
            )
        for change in chart.changes[-_MOST_CHANGES:]:
            self.add_vline(change, line={"color": GREEN, "dash": "dash", "width": 1}, **place)
        self.update_xaxes(title_text=chart.x_title, **place)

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
        if self._charts or not self.data:
            return "\n\n".join(map(as_text, self._charts)) or _EMPTY
        return str(super().__repr__())  # a copy, which has only the figure

    def _repr_html_(self) -> str | None:
        return as_image(self._charts)

    def _repr_mimebundle_(self, *_: Any, **__: Any) -> dict[str, Any]:
        bundle = {"application/vnd.plotly.v1+json": self.to_dict()} if self.data else {}
        return bundle | ({"image/svg+xml": as_svg(self._charts)} if self._charts else {})


def _plain(text: str) -> str:
    """Plotly reads tags in its texts, and formulas between dollar signs."""
    return escape(text, quote=False).replace("$", "&#36;")

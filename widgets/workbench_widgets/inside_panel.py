"""What goes on in the network, and hints at what is wrong."""

import math
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import inside_views, pictures, text
from workbench_widgets.fields import Menu, form
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import set_visible
from workbench_widgets.run_panel import MeasuringPanel

_LAYERS, _FILTERS, _MAPS, _BOUNDARY = "layer sizes", "filters", "feature maps", "boundary"


class InsidePanel(MeasuringPanel):
    """Hints, and one of: each layer's sizes over time with its dead or saturated units, the first
    filters, one sample's feature maps, or for two features the decision boundary."""

    def __init__(self, run: wb.Run | Monitor | None = None) -> None:
        super().__init__(run)
        redraw = self._callback(lambda: None)
        self._view = Menu(widgets.Dropdown(description="show"), redraw)
        self._layer = Menu(widgets.Dropdown(description="layer"), redraw)
        self._sample = widgets.IntText(description="sample", tooltip="Of the training samples")
        self._sample.observe(redraw, "value")
        self._hints, self._content, self._plots = widgets.HTML(), widgets.HTML(), self._new_plots()
        self.add_class("wb-inside")
        controls = form(self._view.widget, self._layer.widget, self._sample)
        self._lay_out(controls, self._message, self._hints, self._plots, self._content)
        self._clear()
        self._monitor.add(self)

    def _choices(self) -> object:
        return self._view.value, self._layer.value, self._sample.value

    def _draw(self, run: wb.Run | None) -> None:
        is_plane = run is not None and math.prod(run.sample_shape) == 2
        views = [*[_BOUNDARY] * is_plane, _LAYERS, _FILTERS, _MAPS]
        is_same = len(views) == len(self._view.widget.options)
        self._view.offer({view: view for view in views}, keep=is_same)
        for control in (self._layer.widget, self._sample):
            set_visible(control, self._view.value == _MAPS)
        super()._draw(run)

    def _clear(self) -> None:
        self._hints.value = text.muted("Start a run to look inside it.")
        self._show([], "")

    def _measure(self, run: wb.Run) -> None:
        view, copy = self._view.value, run.inspect()
        hints = "".join(text.hint(hint.kind, hint.message) for hint in run.hints())
        calm = (
            f"At epoch {copy.epoch:.1f}, there is no sign of divergence, stalling or overfitting."
        )
        self._hints.value = hints or text.muted(calm)
        if view == _LAYERS:
            history = run.layer_history()
            tables = inside_views.size_table(history) + inside_views.unit_table(copy.units())
            self._show(inside_views.size_charts(history), tables)
        elif view == _FILTERS:
            self._show([], inside_views.filter_tiles(copy.filters()))
        elif view == _MAPS:
            self._show([], self._feature_maps(run, copy))
        else:
            axes = [c.name for c in run.columns] if len(run.columns) == 2 else ["x0", "x1"]
            self._show([inside_views.boundary_chart(copy.boundary(), run.classes, axes)], "")

    def _feature_maps(self, run: wb.Run, copy: Any) -> str:
        number, train = self._sample.value, run.data.train
        if not 0 <= number < len(train):
            raise ValueError(f"sample must be from 0 to {len(train) - 1}, not {number}")
        x, _ = train.arrays([number])
        _, *layers = maps = copy.feature_maps(x)
        self._layer.offer({name: f"{name}: {text.shape(maps[name].shape)}" for name in layers})
        name, sample = self._layer.value, ""
        if pictures.is_picture(x.shape[1:]):
            sample = pictures.picture(pictures.as_pixels(x[0]), f"Sample {number}")
        tiles = inside_views.map_tiles(name, maps[name])
        return f'<div class="wb-answer">{sample}<div>{tiles}</div></div>'

    def _show(self, charts: list[Any], content: str) -> None:
        set_visible(self._plots, bool(charts))
        set_visible(self._content, bool(content))
        self._plots.layout.height = "170px" if content else None
        self._plots.figures, self._content.value = charts, content

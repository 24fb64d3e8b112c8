"""Live charts of a metric and of the loss."""

import math

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import figures
from workbench_widgets.fields import Menu
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import set_visible, styled
from workbench_widgets.run_charts import loss_of, metric_chart
from workbench_widgets.run_panel import RunPanel

_LOSSES = "train_logloss", "train_loss"
_MOST_TICKS = 20


class ChartPanel(RunPanel):
    """Training and validation curves, with a tick below them for each checkpoint. A click picks
    the nearest checkpoint.

    One chart has the loss. If the run counts several other metrics, a menu picks the second's.
    """

    def __init__(self, run: wb.Run | Monitor | None = None) -> None:
        super().__init__(run)
        self._plots = self._new_plots()
        self._plots.on_click(self._pick_nearest)
        self.add_class("wb-charts")
        menu = styled(widgets.Dropdown(tooltip="The metric on this chart"), "wb-metric")
        self._metric = Menu(menu, self._monitor.redraw)
        self._lay_out(menu, self._plots, self._message)
        self._monitor.add(self)

    def _pick_nearest(self, epoch: float) -> None:
        if checkpoints := self._monitor.checkpoints:
            self._monitor.pick(min(checkpoints, key=lambda c: abs(c.epoch - epoch)))

    def _figures(self) -> list[figures.Figure]:
        return list(self._plots.figures)

    def _draw(self, run: wb.Run | None) -> None:
        names = run.curves.names if run else []
        metrics = [
            n.removeprefix("train_") for n in names if n[:6] == "train_" and n not in _LOSSES
        ]
        metrics = metrics or ["mae" if run and run.task == "regression" else "accuracy"]
        set_visible(self._metric.widget, len(metrics) > 1)
        self._metric.offer({m: figures.title_of(m) for m in metrics}, usual="mae")
        charts = [metric_chart(run, metric) for metric in (self._metric.value, loss_of(run))]
        for chart in charts:
            self._add_checkpoints(chart)
        self._plots.figures = charts

    def _add_checkpoints(self, chart: figures.Figure) -> None:
        checkpoints, picked = self._monitor.checkpoints, self._monitor.picked
        stride = math.ceil(len(checkpoints) / _MOST_TICKS) or 1
        epochs = [checkpoint.epoch for checkpoint in checkpoints[::-stride]]
        look = {
            "mode": "markers",
            "marker": {"symbol": "triangle-up", "size": 7, "color": figures.GREY},
            "hovertemplate": "Pick the checkpoint at epoch %{x:.2f}<extra></extra>",
            "yaxis": "y2",
            "showlegend": False,
            "cliponaxis": False,
        }
        chart["data"].append(figures.trace("checkpoints", epochs, [0] * len(epochs), **look))
        hidden = {"visible": False, "fixedrange": True}
        chart["layout"]["yaxis2"] = hidden | {"overlaying": "y", "range": [0, 1]}
        if picked is not None:
            chart["layout"]["shapes"].append(figures.upright(picked.epoch, figures.GREY, "solid"))

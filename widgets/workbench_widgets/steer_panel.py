"""Changing a run while it trains."""

import math
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import figures, text
from workbench_widgets.device_menu import DeviceMenu
from workbench_widgets.fields import Field, form, names_in
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import set_visible, styled
from workbench_widgets.run_charts import loss_of, metric_chart, rate_chart
from workbench_widgets.run_panel import RunPanel

_NUMBERS = "lr", "momentum", "wd", "clip_gradient", "epochs", "patience"


class SteerPanel(RunPanel):
    """The settings that can change between two batches, a range test, and recalibration. Without
    a run, the range test takes the one that `new_run` makes, if given."""

    def __init__(
        self, run: wb.Run | Monitor | None = None, *, new_run: Callable[[], wb.Run] | None = None
    ) -> None:
        super().__init__(run)
        self._new_run, self._shown = new_run, dict[str, Any]()
        self._test: Any = None
        self._has_batch_norm: tuple[wb.Run | None, bool] = None, False
        self._fields: dict[str, Field | DeviceMenu] = {
            name: Field(wb.Run.settings()[name], live=True) for name in _NUMBERS
        }
        if wb.num_gpus():  # the remedies for a full one
            parts = Field(wb.Run.settings()["sub_batches"], live=True)
            self._fields |= {"sub_batches": parts, "device": DeviceMenu()}
        self._frozen = widgets.Text(
            description="frozen", placeholder="none", tooltip="Such as: conv1, conv2"
        )
        self._plots = self._new_plots()
        self._changers = (
            self._button("Apply", "check", "Change the run from its next batch on", self._apply),
            self._button("lr ÷ 2", "", "Halve the rate now", lambda: self._scale_rate(0.5)),
            self._button("lr × 2", "", "Double the rate now", lambda: self._scale_rate(2)),
        )
        self._find = self._button(
            "Find lr", "search", "Try rising rates on a copy of the run", self._find_rate
        )
        self._use = self._button("Use", "", "Change to the suggested rate", self._use_rate)
        self._recalibrate = self._button(
            "Recalibrate", "refresh", "Measure BatchNorm's statistics anew", self._on_recalibrate
        )
        fields = form(*(f.widget for f in self._fields.values()), styled(self._frozen, "wb-wide"))
        buttons = widgets.HBox([*self._changers, self._find, self._use, self._recalibrate])
        self.add_class("wb-steer")
        self._lay_out(self._plots, fields, styled(buttons, "wb-row"), self._message)
        self._monitor.on_switch(self._forget)
        self._monitor.add(self)

    def _forget(self) -> None:
        self._test, self._shown = None, {}
        self._message.show("")
        self._monitor.redraw()

    def _apply(self) -> None:
        if run := self.run:
            typed = {name: field.get() for name, field in self._fields.items()}
            typed["frozen"] = names_in(self._frozen.value)
            self._set(run, {k: v for k, v in typed.items() if v != self._shown[k]})

    def _scale_rate(self, factor: float) -> None:
        if run := self.run:
            self._set(run, {"lr": run.config["lr"] * factor})

    def _use_rate(self) -> None:
        if (run := self.run) and self._test:
            self._set(run, {"lr": self._test.suggestion})

    def _set(self, run: wb.Run, changes: dict[str, Any]) -> None:
        run.set(**changes)
        self._test = None
        words = text.settings(changes)
        self._message.show(f"Changed to {words}." if changes else "Nothing differs from the run.")

    def _find_rate(self) -> None:
        if self.run is None and self._new_run is not None:
            self._monitor.show(self._new_run())

        def test(run: wb.Run) -> None:
            result = run.find_lr()
            self._test = result if run is self.run else None
            self._message.show("")

        self._work_on_run("Trying rising rates on a copy…", test)

    def _on_recalibrate(self) -> None:
        def recalibrate(run: wb.Run) -> None:
            scores = run.recalibrate_batchnorm().metrics
            val = {name: score for name, score in scores.items() if name.startswith("val_")}
            self._message.show(f"Recalibrated and saved. {text.settings(val)}")

        self._work_on_run("Passing all the training data through…", recalibrate)

    def _work_on_run(self, words: str, job: Callable[[wb.Run], None]) -> None:
        if (run := self.run) and not self._is_busy:
            self._message.show(words)
            self._in_background(lambda: job(run))

    def _figures(self) -> list[figures.Figure]:
        return list(self._plots.figures)

    def _draw(self, run: wb.Run | None) -> None:
        changeable = run.changeable if run and not self._monitor.is_watching else []
        self._draw_fields(run.config if run else {}, changeable)
        apply, *scalers = self._changers
        apply.disabled = not changeable
        for button in scalers:
            button.disabled = "lr" not in changeable
        can_test = "lr" in run.changeable if run else self._new_run is not None
        self._find.disabled = self._is_busy or not can_test
        self._recalibrate.disabled = self._is_busy or not changeable
        set_visible(self._recalibrate, self._is_normalizing(run))
        set_visible(self._use, (test := self._test) is not None)
        if test is not None:
            self._use.description, self._use.button_style = f"Use {test.suggestion:g}", "primary"
        second = rate_chart(run) if test is None else _range_chart(test)
        self._plots.figures = [metric_chart(run, loss_of(run)), second]

    def _draw_fields(self, config: dict[str, Any], changeable: list[str]) -> None:
        """A field is only written when its setting changes, so that typing is not disturbed."""
        for name, field in self._fields.items():
            field.widget.disabled = name not in changeable
            if name not in self._shown or config.get(name) != self._shown[name]:
                field.set(config.get(name))
        self._frozen.disabled = not changeable
        if config.get("frozen") != self._shown.get("frozen") or not config:
            self._frozen.value = ", ".join(config.get("frozen", ()))
        self._shown = {name: config.get(name) for name in (*self._fields, "frozen")}

    def _is_normalizing(self, run: wb.Run | None) -> bool:
        if run is not self._has_batch_norm[0]:
            self._has_batch_norm = run, False  # it stays so if the network's code is missing
            self._has_batch_norm = run, bool(run and run.symbol.list_auxiliary_states())
        return self._has_batch_norm[1]


def _range_chart(test: Any) -> figures.Figure:
    traces = [
        figures.line("each step", test.rates, test.losses, figures.BLUE, opacity=0.3),
        figures.line("smoothed", test.rates, test.smoothed, figures.BLUE),
    ]
    label = {"text": f"{test.suggestion:g}", "x": math.log10(test.suggestion), "showarrow": False}
    return figures.figure(
        "Loss in the range test",
        traces,
        "learning rate",
        x=figures.log_axis(test.rates),
        y={"range": [0, 2 * test.smoothed[0]]},
        shapes=[figures.upright(test.suggestion, figures.GREEN, "solid")],
        annotations=[label | {"yref": "paper", "y": 1, "xanchor": "right"}],
    )

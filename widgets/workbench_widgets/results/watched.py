"""The views of a watched loop: its controls, whatever it logs, and its checkpoints."""

from functools import partial
from typing import Any

import workbench as wb
from workbench_widgets.charts import figures
from workbench_widgets.charts.figures import GREY, Figure
from workbench_widgets.charts.watched import measure_of, metrics_of, watched_chart
from workbench_widgets.core.parsing import number_in
from workbench_widgets.core.still import Picture
from workbench_widgets.core.view import View
from workbench_widgets.markup import words
from workbench_widgets.markup.elements import bar, button, menu, muted, row, text_box
from workbench_widgets.markup.nodes import Action, Child, Node, h
from workbench_widgets.markup.pictures import png_source
from workbench_widgets.results.checkpoints import checkpoint_menu, heading, place_of
from workbench_widgets.results.controls import run_menu

_MOST_CHARTS = 6


class WatchView(View):
    """It is drawn only while a watch is on show."""

    @property
    def watch(self) -> wb.Watch:
        if (watch := self.workspace.stage.watch) is None:
            raise ValueError("There is no loop on show.")
        return watch


class WatchControls(WatchView):
    def draw(self) -> Child:
        watch = self.watch
        controls = (self._buttons(), self._rate()) if watch.is_steerable else None
        look, role = ("message", "status") if watch.state == "stopped" else ("error", "alert")
        return (
            h("div.wb-row.wb-controls", controls, h("div.wb-grow", self._status())),
            h(f"div.wb-{look}", watch.message, role=role) if watch.message else None,
        )

    def _buttons(self) -> Child:
        watch = self.watch
        is_paused, may_pause = watch.state == "paused", watch.state in ("ready", "running")
        if is_paused:
            main = button(
                "Resume", watch.resume, "Let the loop go on", look="primary", names=["Pause"]
            )
        else:
            pause = watch.pause if may_pause else None
            main = button("Pause", pause, "Hold the loop between two steps", look="primary")
        step = watch.step_once if is_paused else None
        stop = watch.stop if watch.state in ("running", "paused") else None
        return (
            main,
            button("Step", step, "Let the loop make one step", data_repeats=True),
            button("Stop", stop, "Save, and end the loop"),
        )

    def _rate(self) -> Node | None:
        if (rate := self.watch.lr) is None or not self.workspace.can_steer:
            return None
        tip = "Enter applies it. Any other optimizer's rate changes by the same factor."
        field = text_box("Learning rate", words.number(rate), self._set_rate, title=tip)
        return h("label.wb-row.wb-rate", "Learning rate", field, names=["lr", "learning rate"])

    def _set_rate(self, text: str) -> None:
        if (rate := number_in(text)) is None:
            raise ValueError(f"The learning rate must be a number, not “{text}”.")
        self.watch.set(lr=rate)

    def _status(self) -> Node:
        watch, progress = self.watch, self.watch.progress
        name = run_menu(self) if self.has_run_menu else h("b", watch.name)
        facts = [words.counted(int(progress.epoch), "epoch")] if progress.epoch >= 1 else []
        facts += [words.duration(progress.seconds)] if progress.step else []
        facts += ["another program runs it"] if self.workspace.stage.is_watching else []
        headline = f"{watch.state.capitalize()}, step {progress.step:,}"
        state = h("span.wb-state", "Waiting for the loop" if watch.state == "ready" else headline)
        motion = bar(None if watch.state == "running" else float(watch.state == "finished"))
        return h("div.wb-status", row(name, state, muted(" · ".join(facts))), motion)


class WatchCurves(WatchView):
    """Of more metrics than fit, the last chart's title is a menu of the rest."""

    metric: str | None = None

    def draw(self) -> Child:
        stage, by = self.workspace.stage, measure_of(self.watch)
        charts, rest = self._charts()
        for chart in charts if stage.picked else ():
            chart["layout"]["shapes"].append(
                figures.upright(getattr(stage.picked, by), GREY, "solid")
            )
        pick = Action("Pick a checkpoint", partial(stage.pick_nearest, by=by))
        titles = {name: words.metric_title(name) for name in rest}
        choice = menu("Chart", titles, self._chosen(rest), self.setter("metric")) if rest else None
        cards = [figures.card(c, choice if c is charts[-1] else None, pick) for c in charts]
        cards += (_picture_card(name, picture) for name, picture in stage.pictures.items())
        columns = 2 if len(cards) == 4 else min(len(cards), 3)
        return h("div.wb-cards.wb-wrapped", cards, style=f"--wb-columns: {columns}")

    def picture(self) -> Picture:
        watch = self.watch
        return Picture(self._charts()[0][:2], f"{watch.name}, at step {watch.progress.step:,}")

    def _charts(self) -> tuple[list[Figure], list[str]]:
        """And the metrics that share the last one."""
        metrics = metrics_of(self.watch) or ["loss"] * (not self.workspace.stage.pictures)
        rest = metrics[_MOST_CHARTS - 1 :] if len(metrics) > _MOST_CHARTS else []
        drawn = [*metrics[: _MOST_CHARTS - 1], self._chosen(rest)] if rest else metrics
        return [watched_chart(self.watch, metric) for metric in drawn], rest

    def _chosen(self, rest: list[str]) -> str:
        return self.metric if self.metric in rest else rest[0]


class WatchCheckpoints(WatchView):
    def draw(self) -> Child:
        workspace, stage, can_steer = self.workspace, self.workspace.stage, self.watch.is_steerable
        load = button(
            "Load",
            self._load if stage.checkpoints else None,
            "Put its values back into the network and the optimizer. The loop counts on.",
        )
        how = muted("To load one, give this folder to wb.watch in a cell.")
        return h(
            "div.wb-checkpoints",
            heading(workspace, can_steer),
            row(checkpoint_menu(stage), load if can_steer else how),
        )

    def _load(self) -> None:
        place = place_of(self.watch, self.watch.load(self.workspace.stage.picked))
        self.workspace.say(f"The values of {place} are back.")


def _picture_card(name: str, picture: Any) -> Node:
    caption = h("figcaption", h("b", words.metric_title(name)), muted(f"step {picture.step:,}"))
    image = h("img", alt=name, src=png_source(picture.png))
    return h("figure.wb-card", caption, h("div.wb-logged", image))

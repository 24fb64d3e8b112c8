"""Live charts of a metric and of the loss."""

import workbench as wb
from workbench_widgets.charts import figures
from workbench_widgets.charts.curves import loss_of, metric_chart, rate_chart
from workbench_widgets.charts.figures import GREEN, GREY, ORANGE, Figure, key
from workbench_widgets.core import settings
from workbench_widgets.core.still import Picture
from workbench_widgets.core.view import View
from workbench_widgets.markup import labels, words
from workbench_widgets.markup.elements import menu
from workbench_widgets.markup.nodes import Action, Child, h

_ALWAYS_NAMED = "model", "optimizer", "lr", "batch_size", "epochs"


class Curves(View):
    """The second chart has the loss, and the first one's title is a menu of all else. `visitor`
    is a view that takes the second chart's place whenever it has something to show."""

    metric: str | None = None
    visitor: View | None = None

    def draw(self) -> Child:
        first, second = self._charts()
        stage = self.workspace.stage
        picked, pick = stage.picked, Action("Pick a checkpoint", stage.pick_nearest)
        for chart in (first, second) if picked else ():
            chart["layout"]["shapes"].append(figures.upright(picked.epoch, GREY, "solid"))  # type: ignore[union-attr]
        titles = {name: words.metric_title(name) for name in self._metrics()}
        choice = menu("Chart", titles, self._chosen(), self.setter("metric"))
        visiting = self.visitor.draw() if self.visitor else None
        cards = figures.card(first, choice, pick), visiting or figures.card(second, pick=pick)
        keys = (
            key("a sample of the validation data, within an epoch", ORANGE, "dotted"),
            key("a changed setting", GREEN, "dashed")
            if self.run and self.run.curves.changes
            else None,
            key("the chosen checkpoint", GREY) if picked else None,
        )
        return h("div.wb-cards", cards), h("div.wb-legend.wb-keys", keys)

    def picture(self) -> Picture:
        run = self.run
        return Picture(self._charts(), self._caption(run) if run else "")

    def _charts(self) -> list[Figure]:
        run, chosen, last = self.run, self._chosen(), self.workspace.stage.last_epoch
        first = rate_chart(run) if chosen == "lr" else metric_chart(run, chosen, last)
        return [first, metric_chart(run, loss_of(run), last)]

    def _metrics(self) -> list[str]:
        names = self.run.curves.names if self.run else []
        counted = [name.removeprefix("train_") for name in names if name.startswith("train_")]
        main, drawn = self.run.main_metric if self.run else "accuracy", ("loss", loss_of(self.run))
        return [name for name in dict.fromkeys([main, *counted, "lr"]) if name not in drawn]

    def _chosen(self) -> str:
        metrics = self._metrics()
        return self.metric if self.metric in metrics else metrics[0]

    def _caption(self, run: wb.Run) -> str:
        """The run's main settings, and whichever others are not the usual ones."""
        base = self.workspace.draft.base | {"lr": run.config["lr"]}
        named = {key: base.get(key) for key in ("data", *_ALWAYS_NAMED, *settings.unusual(base))}
        return f"{run.name}, at epoch {words.epoch(run.progress.epoch)}: {labels.listed(named)}"

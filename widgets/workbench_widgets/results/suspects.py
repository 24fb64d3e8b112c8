"""The training samples whose labels are likely wrong, to be dropped or relabelled on the spot."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import workbench as wb
from workbench_widgets.core.parsing import number_in
from workbench_widgets.core.view import Measurement, View, outcome
from workbench_widgets.markup import pictures, samples, words
from workbench_widgets.markup.elements import button, menu, muted, row, table, text_box, title
from workbench_widgets.markup.nodes import Child, Node, h

_SHOWN, _MOST_COLUMNS, _MOST_LISTED, _MOST_IN_A_MENU = 18, 8, 10, 100
_OWN_COLUMNS = "label", "suggestion", "margin", "loss"


class Suspect(NamedTuple):
    """`label` is None where it cannot be replaced, and `cells` has whatever else tells of it."""

    position: int
    label: str | None
    suggestion: str | None
    picture: Node | None
    cells: dict[str, str]


class Suspects(View):
    """Each click is a change of the run, which its log keeps."""

    def set_up(self) -> None:
        self._found = Measurement(self)

    def draw(self) -> Child:
        if (run := self.run) is None:
            return None
        config, stage = run.config, self.workspace.stage
        moment = stage.last_epoch.get("epoch"), stage.is_running or run.progress.step
        mended = config["exclude"], config["relabel"]
        if not run.progress.step:
            return self._corrections(run, *mended), muted("They show once the run has trained.")
        task = self._found.get(run, (moment, mended), lambda: _suspects(run))

        def show(found: list[Suspect]) -> Child:
            left = [own for own in found if own.position not in config["exclude"]]
            return self._list(run, left) if left else None

        return self._corrections(run, *mended), outcome(task, "Ranking", show)

    def _list(self, run: wb.Run, found: list[Suspect]) -> Child:
        positions = [own.position for own in found]
        drop_all = self._button(
            f"Drop these {len(found)}", partial(_drop, run, positions), positions
        )
        told = muted("The network has kept disagreeing with these labels. Some are only hard.")
        heading = row(h("div.wb-grow", title("Likely wrong labels"), told), drop_all)
        if found[0].picture:
            cards = (
                h("figure", own.picture, h("figcaption", self._controls(run, own))) for own in found
            )
            return heading, h("div.wb-gallery.wb-suspects", cards)
        rows: list[list[Child]] = [
            [row(self._controls(run, own)), *own.cells.values()] for own in found
        ]
        return heading, h("div.wb-suspects", table(("Label", *found[0].cells), rows))

    def _controls(self, run: wb.Run, own: Suspect) -> Child:
        name, relabel = f"Label of sample {own.position}", partial(_relabel, run, own.position)
        field, how = None, {"disabled": not self._can_steer, "key": name}
        if own.label is not None and 0 < len(run.classes) <= _MOST_IN_A_MENU:
            field = menu(
                name, dict(zip(run.classes, run.classes, strict=True)), own.label, relabel, **how
            )
        elif own.label is not None:
            field = text_box(name, own.label, relabel, **how)
        accept = own.suggestion not in (None, "", own.label) and self._button(
            f"→ {words.shortened(own.suggestion or '', 16)}",
            partial(relabel, own.suggestion),
            own.position,
            aria_label=f"Relabel sample {own.position} as {own.suggestion}",
        )
        drop = partial(_drop, run, [own.position])
        return (
            field,
            accept or None,
            self._button("Drop", drop, own.position, aria_label=f"Drop sample {own.position}"),
        )

    def _corrections(self, run: wb.Run, dropped: list[int], relabelled: dict[int, Any]) -> Child:
        if not (dropped or relabelled):
            return None
        workspace, more = self.workspace, math.ceil(run.progress.epochs / 2)
        has_start = any(checkpoint.step == 0 for checkpoint in workspace.stage.checkpoints)
        is_at_rest = not workspace.stage.is_running
        name = f"{run.dir.name}-corrections.csv"
        save = partial(self.download_text, name, run.corrections_csv, "utf-8-sig")
        buttons = (
            has_start
            and self._button(
                "Train anew",
                workspace.retrain,
                tip="In a fork, which never learns the wrong labels",
            ),
            is_at_rest
            and self._button(
                "Train on", partial(workspace.train_on, more), tip=f"For {more} more epochs"
            ),
            button("Download corrections", save, look="small", names=["Download"]),
            self._button("Undo all", partial(run.set, exclude=[], relabel={})),
        )
        told = {position: f"→ {words.value(label)}" for position, label in relabelled.items()}
        told |= dict.fromkeys(dropped, "dropped")
        chips = [self._chip(run, *pair) for pair in sorted(told.items())[:_MOST_LISTED]]
        rest = muted(f"and {len(told) - len(chips):,} more") if len(told) > len(chips) else None
        counts = h("b.wb-grow", f"{len(dropped):,} dropped, {len(relabelled):,} relabelled")
        return row(counts, [own for own in buttons if own]), h("div.wb-chips", chips, rest)

    def _chip(self, run: wb.Run, position: int, told: str) -> Node:
        undo = self._button(
            "×",
            partial(_undo, run, position),
            position,
            "icon",
            aria_label=f"Undo sample {position}",
        )
        return h("span.wb-chip", h("span", f"{position} {told}"), undo)

    def _button(
        self,
        label: str,
        call: Callable[[], object],
        about: object = "",
        look: str = "small",
        **more: Any,
    ) -> Node:
        return button(
            label,
            call if self._can_steer else None,
            look=look,
            about=about,
            names=["Steer"],
            **more,
        )

    @property
    def _can_steer(self) -> bool:
        workspace = self.workspace
        return workspace.can_steer and not (workspace.is_busy or workspace.stage.is_watching)


def _suspects(run: wb.Run) -> list[Suspect]:
    found = run.suspects(_SHOWN)
    images, values = samples.shown(run.data.train, found.index.to_numpy())
    own = {str(name): list(cells) for name, cells in found.items() if name not in _OWN_COLUMNS}
    columns = list((own or values).items())[:_MOST_COLUMNS]

    def spelt(name: str, place: int) -> str | None:
        if name not in found:
            return None
        value = found[name].iloc[place]
        return value if isinstance(value, str) else ", ".join(f"{n:.7g}" for n in np.ravel(value))

    def suspect(place: int, position: int) -> Suspect:
        cells = {name: words.shortened(str(cells[place]), 60) for name, cells in columns}
        told = ", ".join([f"Sample {position}", *(str(cells[place]) for _, cells in columns)])
        picture = (
            None
            if images is None
            else pictures.picture(pictures.as_pixels(images[place]), told, (128, 128))
        )
        suggestion = spelt("suggestion", place) if run.classes or run.tags else None
        return Suspect(position, spelt("label", place), suggestion, picture, cells)

    return [suspect(*pair) for pair in enumerate(found.index.tolist())]


def _drop(run: wb.Run, positions: list[int]) -> None:
    run.set(exclude=[*run.config["exclude"], *positions])


def _relabel(run: wb.Run, position: int, label: str) -> None:
    typed: Any = label
    if not (run.classes or run.tags):
        parts = label.split(", ") if run.data.train.labels.ndim > 1 else [label]
        numbers = list(map(number_in, parts))
        typed = label if None in numbers else numbers
    run.set(relabel=run.config["relabel"] | {position: typed})


def _undo(run: wb.Run, position: int) -> None:
    config = run.config
    relabel = {own: label for own, label in config["relabel"].items() if own != position}
    run.set(exclude=set(config["exclude"]) - {position}, relabel=relabel)

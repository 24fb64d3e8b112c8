"""The list of runs as a table: their standing, and the settings in which they differ."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from workbench_widgets.core import settings
from workbench_widgets.core.library import Entry, network_of
from workbench_widgets.markup import labels, words

_SCORES = "val_accuracy", "val_mae", "val_loss"
_LEFT_OUT = "epochs", "checkpoint_seconds", "checkpoint_bytes", "schedule.max_update"


class Cell(NamedTuple):
    """`rank` is what it sorts by."""

    text: str
    rank: tuple[int, Any] = (2, "")


def cells_of(
    entries: Sequence[Entry], curves: Mapping[Any, Any]
) -> tuple[list[str], list[list[Cell]]]:
    """The headings after the name's, and each entry's cells. `curves` has each run's, by folder."""
    runs = [entry for entry in entries if entry.info]
    mains = (f"val_{entry.info.main_metric}" for entry in runs if entry.info.main_metric)
    usual = [*dict.fromkeys(name for name in mains if name not in _SCORES), *_SCORES]
    scores = {entry.dir: _scores_of(entry.info, curves[entry.dir], usual) for entry in runs}
    names = dict.fromkeys([*usual, *(name for own in scores.values() for name in own)])
    scored = [name for name in names if any(name in own for own in scores.values())]
    values = {entry.dir: _settings_of(entry.info) for entry in runs}
    keys = dict.fromkeys(key for own in values.values() for key in own if key not in _LEFT_OUT)
    differing = [k for k in keys if len({repr(own[k]) for own in values.values() if k in own}) > 1]

    def line(entry: Entry) -> list[Cell]:
        if (info := entry.info) is None:
            return [_cell("sweep"), *[Cell("")] * (1 + len(scored) + len(differing))]
        own = scores[entry.dir]
        return [
            _cell(info.state),
            Cell(
                f"{round(info.epoch, 1):g}" + f" of {info.epochs}" * bool(info.epochs),
                (0, info.epoch),
            ),
            *(Cell(words.score(n, own[n]), (0, own[n])) if n in own else Cell("–") for n in scored),
            *(_cell(values[entry.dir].get(key)) for key in differing),
        ]

    headings = ["State", "Epoch", *map(words.metric_title, scored), *map(labels.label, differing)]
    return headings, [line(entry) for entry in entries]


def _scores_of(info: Any, curves: Any, usual: Sequence[str]) -> dict[str, float]:
    """The latest, or with `keep_best` that epoch's. A watched loop without any `usual` one gives
    the last two that it logs."""
    names = [name for name in curves.names if name in usual]
    if info.is_watched and not names:
        names = [name for name in curves.names if name != "lr"][-2:]
    latest = {name: y[-1] for name in names if len(y := curves.get(name).y)}
    return latest | {name: info.kept[name] for name in names if name in info.kept}


def _settings_of(info: Any) -> dict[str, Any]:
    if info.is_watched:
        return {"model": info.model, **info.config}
    model = info.config["model"] or {"name": network_of(info)}
    return {"data": info.data} | settings.from_arguments(info.config | {"model": model})


def _cell(value: Any) -> Cell:
    if value is None:
        return Cell("–")
    text = words.value(value)
    return Cell(text, (0, value) if isinstance(value, int | float) else (1, text.casefold()))

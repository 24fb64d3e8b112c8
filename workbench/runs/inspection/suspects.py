"""The training samples whose labels are likely to be wrong, and what has been done about them."""

from typing import Any

import numpy as np

from workbench.base.settings import Setting, check_range
from workbench.data.corpus import Corpus
from workbench.data.dataset import Dataset
from workbench.runs.inspection.mistakes import Mistakes
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.inspection.sources import sources
from workbench.runs.state.config import Config
from workbench.runs.state.corrections import label_of


def suspects(snapshot: Snapshot, count: int) -> Any:
    import pandas

    check_range("count", count := Setting("count", int).parse(count), at_least=1)
    train, scores = snapshot.train, snapshot.position.sample_scores
    if isinstance(train, Corpus):
        raise ValueError("A language model learns the text itself, so it has no labels to doubt")
    if scores is None:
        raise ValueError("The suspects show while a run trains, so train it for an epoch first")
    losses, margins = scores.means().astype(np.float64)
    losses[snapshot.manifest.config.exclude] = np.nan
    has_margins = bool(snapshot.data.classes) and train.labels.ndim == 1
    rows = np.flatnonzero(~np.isnan(losses))
    rows = rows[np.argsort((margins - losses)[rows], kind="stable")[:count]]
    if not len(rows):
        raise ValueError("No sample has been trained on with its present label; train on first")

    now = Mistakes(snapshot, train._take(rows))
    if has_margins:
        others = now.predictions[:, : len(now.classes)].copy()
        others[np.arange(len(rows)), now.labels] = -1
        now.answers = np.where(margins[rows] < 0, others.argmax(axis=1), now.labels)
    shown = {"label": now.labels, "suggestion": now.answers} if now._has_short_labels else {}
    columns: dict[str, Any] = {name: now._named(values) for name, values in shown.items()}
    columns |= {"margin": margins[rows]} if has_margins else {}
    return _with_sources(pandas.DataFrame(columns | {"loss": losses[rows]}, rows), snapshot.data)


def corrections(data: Dataset, config: Config) -> Any:
    import pandas

    rows, train = np.array(sorted({*config.exclude, *config.relabel}), np.int64), data.train
    if train._cells is not None:
        places = train._cells[0].rows[train._cells[1][rows]]
        places = places if "source" in data._origin else places - 1  # as `iloc` counts
    else:
        places = rows if train._places is None else train._places[rows]
    columns = {"row": places, "dropped": np.isin(rows, config.exclude)}
    if not (data._bound_task.class_axis or data._bound_task.targets_are_inputs):
        old, new = [label_of(row, data) for row in rows], map(config.relabel.get, rows.tolist())
        for name, labels in {"label": old, "new label": new}.items():
            spelt = ("; ".join(own) if data.tags and own is not None else own for own in labels)
            columns[name] = pandas.Series(spelt, rows, object)
    return _with_sources(pandas.DataFrame(columns, rows), data)


def _with_sources(frame: Any, data: Dataset) -> Any:
    import pandas

    found = sources(data.train, frame.index.to_numpy())
    own = {name: cells for name, cells in found.items() if data.columns.get(name) != "label"}
    own = {f"{name} (column)" if name in frame else name: cells for name, cells in own.items()}
    return pandas.concat([frame, pandas.DataFrame(own, frame.index)], axis=1).rename_axis(
        "position"
    )

"""What is legal but seldom meant, whatever the source of the data."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from workbench.base.notes import Caution, some
from workbench.data.dataset import Dataset, Samples, largest_value
from workbench.data.intake import Intake
from workbench.data.photos.geometry import FEWEST_PIXELS

_USUAL_CLASS_SIZE = 10
_MOST_SCALE_RATIO = 50


def with_label_checks(data: Dataset) -> Dataset:
    return replace(data, notes=(*data.notes, *map(Caution, _label_doubts(data))))


def scale_notes(samples: Samples, intake: Intake) -> list[str]:
    """Pixels from 0 to 1 for a network that learnt from bytes, the reverse, and the like."""
    if not (intake.largest and len(samples) and (found := largest_value(samples))):
        return []
    is_small = _MOST_SCALE_RATIO * found < intake.largest
    is_large = found > _MOST_SCALE_RATIO * intake.largest
    if not (is_large or (is_small and np.prod(intake.shape) >= FEWEST_PIXELS)):
        return []
    return [
        Caution(
            f"Check the scale: these values reach {found:.4g}, but those for training reached "
            f"{intake.largest:.4g}. Give them in the same units, before any scaling by the run."
        )
    ]


def _label_doubts(data: Dataset) -> Iterator[str]:
    if data._bound_task.form not in ("labels", "texts"):  # their readers have their own
        return
    y = data.train.labels
    if len(y) > 1 and (y == y[0]).all():
        label = repr(data.classes[y[0]]) if data.classes else y[0]
        yield f"Check the labels: every training sample has {label}, so there is nothing to learn."
    if not data.classes:
        return
    held = data.val.labels if data.val else y[:0]
    trained, scored = (np.bincount(labels, minlength=len(data.classes)) for labels in (y, held))
    is_lone = (trained == 1) & (scored == 0) & (np.median(trained) >= _USUAL_CLASS_SIZE)
    for what, is_odd in (
        ("have no training sample", (trained == 0) & (scored > 0)),
        ("have one sample alone, which may be a slip", is_lone),
    ):
        if names := [repr(data.classes[place][:60]) for place in np.flatnonzero(is_odd)]:
            yield f"Check the classes that {what}: {some(names)}."

"""A sample to predict: what was typed, and for all else one of the run's own."""

import re
from collections.abc import Mapping
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

import workbench as wb
from workbench_widgets.core.inputs import data_of
from workbench_widgets.markup import pictures, samples, words


class TypedSample(NamedTuple):
    """`typed` has numbers for some inputs. The others are those of the validation sample `row`."""

    row: str
    typed: dict[str, list[float]]

    @classmethod
    def read(cls, row: str, texts: Mapping[str, str]) -> "TypedSample":
        typed = {name: _numbers_in(text) for name, text in texts.items() if text.strip()}
        return cls(row.strip() or "0", typed)

    def completed(self, run: wb.Run) -> tuple[Any, str | None, np.ndarray | None]:
        """What `predict` takes, a sentence on whatever came from the run's data, and its label."""
        inputs: dict[str, Any] = {name: [numbers] for name, numbers in self.typed.items()}
        origin = labels = None
        if inputs.keys() != run.inputs.keys():
            own, origin, labels = self._from_data(run)
            inputs = own | inputs
        return inputs if len(inputs) > 1 else inputs.popitem()[1], origin, labels

    def _from_data(self, run: wb.Run) -> tuple[dict[str, Any], str, np.ndarray]:
        data = data_of(run)
        split, kind = (data.val, "Validation") if data.val else (data.train, "Training")
        if not (self.row.isdecimal() and (row := int(self.row)) < len(split)):
            raise ValueError(f"The sample must be from 0 to {len(split) - 1}, not {self.row!r}")
        inputs = dict(zip(run.inputs, samples.inputs_of(split, [row]).values(), strict=True))
        values = [
            f"{name} {samples.told(x[0])}" if len(inputs) > 1 else samples.told(x[0])
            for name, x in inputs.items()
            if name not in self.typed and not pictures.is_picture(x.shape[1:])
        ]
        told = f"{kind} sample {row}" + f" ({'; '.join(values)})" * bool(values)
        changed = f" Its {', '.join(self.typed)} is as you typed it." * bool(self.typed)
        labels = split.labels[row : row + 1]
        return inputs, f"{told}{_having(data, labels[0])}.{changed}", labels


def _having(data: wb.datasets.Dataset, label: Any) -> str:
    if {"overlays", "reconstructions"} & set(data.pictures):  # it is drawn
        return ""
    if data.tags:
        return f" is tagged: {words.value(list(compress(data.tags, label)))}"
    is_class = data.classes and not label.ndim
    return f" has the label {data.classes[label] if is_class else samples.told(label)}"


def _numbers_in(typed: str) -> list[float]:
    try:
        return [float(part) for part in re.split(r"[,;\s]+", typed.strip(" \t[]()")) if part]
    except ValueError:
        raise ValueError(f"Type numbers with commas between them, not {typed!r}") from None

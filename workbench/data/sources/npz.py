"""What the arrays of a `.npz` file are: samples with labels, or the columns of a table."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from workbench.base.notes import Caution
from workbench.data.dataset import Dataset
from workbench.data.preprocess.arrays import from_arrays
from workbench.data.preprocess.channels import channels_first
from workbench.data.preprocess.conforming import validated_on

Arrays = Mapping[str, np.ndarray]

_PAIRS = [
    (x, y)
    for x in ("x", "data", "images", "features", "arr_0")
    for y in ("y", "label", "labels", "target", "targets", "arr_1")
]


def as_columns(arrays: Arrays) -> Arrays | None:
    """Vectors are columns, and so are those of a lone matrix, or the fields of a record array."""
    if len(arrays) == 1:
        (only,) = arrays.values()
        if only.dtype.names and only.ndim == 1:
            return {name: only[name] for name in only.dtype.names}
        if only.ndim == 2:
            return {f"column {i}": column for i, column in enumerate(only.T)}
    return arrays if arrays and all(array.ndim == 1 for array in arrays.values()) else None


def as_labelled(name: str, arrays: Arrays, label: object, regression: bool | None) -> Dataset:
    """Names such as x_test and y_test make the validation split."""
    if isinstance(label, str) and label in arrays and len(arrays) == 2:
        (samples,) = (array for key, array in arrays.items() if key != label)
        return from_arrays(name, channels_first(samples), arrays[label], regression=regression)
    train = _pair(arrays, "", "train") if label is None else None
    if train is None:
        shapes = ", ".join(f"{key} {array.shape}" for key, array in arrays.items())
        raise ValueError(
            f"it has the arrays [{shapes}]. Name them x and y, or x_train, y_train, "
            "x_test and y_test; or of two, give the label's name"
        )
    data = from_arrays(name, *train, regression=regression)
    if val := _pair(arrays, "val", "valid", "test"):
        return validated_on(data, from_arrays(name, *val, regression=not data.classes))
    each = [key for key, array in arrays.items() if array.shape[:1] == (len(data.train),)]
    if len(each) > 2:
        note = f"Only two of the arrays {', '.join(each)} are used. To use all, name the label."
        return replace(data, notes=(*data.notes, Caution(note)))
    return data


def _pair(arrays: Arrays, *splits: str) -> tuple[np.ndarray, np.ndarray] | None:
    by_name = {name.lower(): array for name, array in arrays.items()}
    forms = [form for s in splits for form in ((f"{{}}_{s}", f"{s}_{{}}") if s else ("{}",))]
    for x, y in ((form.format(x), form.format(y)) for form in forms for x, y in _PAIRS):
        if x in by_name and y in by_name:
            return channels_first(by_name[x]), by_name[y]
    return None

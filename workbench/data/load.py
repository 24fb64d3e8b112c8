"""One door for every source of data."""

import numbers
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.base.settings import check_range
from workbench.data.arrays import from_arrays, validated_on
from workbench.data.dataset import Dataset, Split, split_off
from workbench.data.download import Progress
from workbench.data.idx_folder import read_folder
from workbench.data.public import DATASETS

_DEFAULT_VAL = 0.2


def load(
    source: Any,
    *,
    val: Any = None,
    seed: int = 0,
    regression: bool | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Load a named dataset, a folder of IDX files, or arrays `(x, y)`.

    `val` is a fraction of the training samples to hold out, a second source, or 0 for none.
    Without it a source keeps its own split, or else is split 80/20. Splits are stratified and
    drawn from `seed`. Labels with fractions mean regression, unless `regression` says otherwise.
    `progress(file, received, total)` replaces a download's progress bar.
    """
    data = read_source(source, progress, regression)
    if regression is not None and regression != (data.task == "regression"):
        raise ValueError(
            f"{data.name} is for {data.task} tasks, so regression={regression} does not fit"
        )
    if isinstance(source, Dataset) and val is None:
        return source
    origin = data._origin | {"seed": seed}
    if val is None and data.val is not None:
        return replace(data, _origin=origin)
    if val is None or isinstance(val, numbers.Real):
        fraction = _DEFAULT_VAL if val is None else float(val)
        check_range("val", fraction, at_least=0, below=1)
        train, held_out = split_off(data.train, fraction, seed) if fraction else (data.train, None)
        return replace(data, train=train, val=held_out, _origin=origin | {"val": fraction})
    second = read_source(val, progress, data.task == "regression")
    data = validated_on(data, second)
    if "source" in second._origin:
        return replace(data, _origin=origin | {"val": second._origin["source"]})
    return replace(data, _origin={})


def read_source(
    source: Any, progress: Progress | None = None, regression: bool | None = None
) -> Dataset:
    """A source as it is, with a validation split only if it has its own. `regression` applies
    only where the source does not say what its labels are."""
    if isinstance(source, Dataset):
        return replace(source, _origin={})
    if isinstance(source, Split):
        x, y = source.arrays()
        if y.dtype.kind == "f":
            return from_arrays("arrays", x, y, regression=True)
        return from_arrays("arrays", x, y, [str(number) for number in range(y.max() + 1)])
    if isinstance(source, tuple | list) and len(source) == 2:
        return from_arrays("arrays", source[0], source[1], regression=regression)
    if source in DATASETS:
        name = DATASETS.resolve(source)
        return replace(DATASETS.create(name, progress), name=name, _origin={"source": name})
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"Data must be a name, a folder or (x, y), not {type(source).__name__}")
    folder = Path(source).expanduser().resolve()
    if not folder.is_dir():
        problem = "is a file; give its folder" if folder.exists() else "is not a folder"
        raise FileNotFoundError(f"{source} {problem}, or name a dataset: {', '.join(DATASETS)}")
    return replace(read_folder(folder), _origin={"source": str(folder)})

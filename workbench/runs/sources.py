"""A run's data: taking it in, and finding the same data again later."""

from typing import Any

from workbench.data.arrays import conform
from workbench.data.dataset import Dataset, Split, fingerprint
from workbench.data.iterators import DataIter
from workbench.data.load import load, read_source
from workbench.gluon.data import DataLoader
from workbench.runs.errors import RunError
from workbench.runs.manifest import DataFacts


def take_in(data: Any, regression: bool | None, **how: Any) -> tuple[Dataset, dict[str, Any]]:
    """The dataset, and the arguments of `Run` that an iterator brings with it."""
    match data:
        case DataIter() | DataLoader():
            return take_in((data, None), regression)
        case (DataIter() | DataLoader() as train, DataIter() | DataLoader() | None as val):
            held_out = 0 if val is None else val._contents()
            dataset = load(train._contents(), val=held_out, regression=regression)
            return dataset, {"batch_size": train.batch_size, "loader": train._loader()}
        case Dataset():
            return data, {}
        case (_, _):
            return load(data, regression=regression, **how), {}
    return load(data, **how), {}


def given_again(data: Any, facts: DataFacts) -> Dataset:
    """`data`, split as the run's was, provided that it is the same."""
    how = {key: value for key, value in facts.origin.items() if key != "source"}
    dataset, _ = take_in(data, not facts.classes, **how)
    for split, found in fingerprint(dataset).items():
        if found != facts.fingerprint[split]:
            which = "training" if split == "train" else "validation"
            raise RunError(
                f"The {which} data in {dataset.name} has changed: it differs from what this run "
                "was trained on. Pass the original to Run.open(dir, data=...), or start a new run."
            )
    return dataset


def find_again(facts: DataFacts) -> Dataset:
    if "source" not in facts.origin:
        raise RunError(
            "This run's data was given in memory, so pass it again: Run.open(dir, data=...)"
        )
    try:
        return given_again(facts.origin["source"], facts)
    except (OSError, ValueError) as error:
        raise RunError(
            f"This run's data cannot be loaded: {error}\n"
            "If it has moved, use Run.open(dir, data=...)"
        ) from None


def to_evaluate(source: Any, facts: DataFacts) -> Split:
    """The validation split of `source`, or without one all of it, in the run's classes."""
    source = source._contents() if isinstance(source, DataIter | DataLoader) else source
    data = read_source(source, regression=not facts.classes)
    wanted = facts.sample_shape, facts.classes, facts.target_shape
    return conform(data.val or data.train, data.classes, *wanted)

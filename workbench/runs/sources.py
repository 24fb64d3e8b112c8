"""A run's data: taking it in, and finding the same data again later."""

from typing import Any

from workbench.data.arrays import conform
from workbench.data.dataset import Dataset, Split, fingerprint
from workbench.data.iterators import NDArrayIter
from workbench.data.load import load, read_source
from workbench.runs.errors import RunError
from workbench.runs.manifest import DataFacts


def take_in(data: Any, **how: Any) -> tuple[Dataset, dict[str, Any]]:
    """The dataset, and the arguments of `Run` that an iterator brings with it."""
    match data:
        case NDArrayIter():
            return take_in((data, None))
        case (NDArrayIter() as train, NDArrayIter() | None as val):
            dataset = load(train._contents(), val=val._contents() if val else 0)
            return dataset, {"batch_size": train.batch_size, "loader": train._loader()}
        case Dataset():
            return data, {}
    return load(data, **how), {}


def given_again(data: Any, facts: DataFacts) -> Dataset:
    """`data`, split as the run's was, provided that it is the same."""
    how = {key: value for key, value in facts.origin.items() if key != "source"}
    dataset, _ = take_in(data, **how)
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
    data = read_source(source._contents() if isinstance(source, NDArrayIter) else source)
    return conform(data.val or data.train, data.classes, facts.sample_shape, facts.classes)

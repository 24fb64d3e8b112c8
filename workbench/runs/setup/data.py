"""A run's data: taking it in, and finding the same data again later."""

from dataclasses import replace
from typing import Any

from workbench.base.notes import warn_of
from workbench.data.dataset import Dataset, Split, fingerprint
from workbench.data.first_release import skipped_heic
from workbench.data.iterators.live import LiveSplit
from workbench.data.iterators.protocol import DataIter
from workbench.data.labelled import encoded_like, read_like
from workbench.data.load import load_quietly, with_size
from workbench.data.options import Options
from workbench.data.preprocess.arrays import from_arrays
from workbench.data.preprocess.checks import with_label_checks
from workbench.data.preprocess.conforming import conform, validated_on
from workbench.gluon.data import DataLoader
from workbench.runs.errors import RunError
from workbench.runs.state.manifest import DataFacts

Iterator = DataIter | DataLoader

_SCALING = "divide_by", "mean", "std"


def take_in(
    data: Any, expects_regression: bool | None, **how: Any
) -> tuple[Dataset, Iterator | None]:
    """The dataset, and the iterator that it came from, if any. `how` are arguments of `load`."""
    if isinstance(data, Dataset):
        return data, None
    if is_iterator(data):
        train, val = (data, None) if isinstance(data, Iterator) else data
        return with_label_checks(_from_iterators(train, val, expects_regression)), train
    return load_quietly(data, expects_regression=expects_regression, **how), None


def is_iterator(data: Any) -> bool:
    """Or a pair of them."""
    match data:
        case (
            DataIter()
            | DataLoader()
            | (DataIter() | DataLoader(), DataIter() | DataLoader() | None)
        ):
            return True
    return False


def given_again(data: Any, facts: DataFacts) -> Dataset:
    """`data`, read and split as the run's was, provided that it is the same."""
    how = {key: value for key, value in facts.origin.items() if key != "source"}
    dataset, _ = take_in(data, not facts.classes, skips_heic=skipped_heic(facts.notes), **how)
    if len(facts.inputs) > 1 and dataset.train._cells:
        from workbench.data.tables.fields import as_fields

        dataset = as_fields(dataset, list(facts.inputs))
    dataset = encoded_like(with_size(dataset, Options.of(how).photos), facts.intake)
    for split, found in fingerprint(dataset).items():
        if found != facts.fingerprint[split] and not _is_another_draw(dataset, split, facts):
            which = "training" if split == "train" else "validation"
            raise RunError(
                f"The {which} data in {dataset.name} has changed: it differs from what this run "
                "was trained on. Pass the original to Run.open(dir, data=...), or start a new run."
            )
    moved = {key: value for key, value in dataset._arguments.items() if key == "source"}
    return replace(dataset, _arguments=facts.asked | moved)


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


def to_evaluate(source: Any, facts: DataFacts, options: Options) -> Split:
    """The validation split of `source`, or without one all of it, in the run's classes."""
    if isinstance(source, Iterator):
        data = _whole(source, not facts.classes)
        data = replace(data, train=Split({facts.main: data.train._x}, data.train.labels))
    else:
        data = read_like(
            source, {n: own.intake for n, own in facts.inputs.items()}, facts.classes, options
        )
        warn_of(data.notes)
    return conform(data.train, data.classes, facts.intake.shape, facts.classes, facts.target_shape)


def _from_iterators(train: Iterator, val: Iterator | None, regression: bool | None) -> Dataset:
    data = _whole(train, regression)
    data = replace(data, train=_live(data.train, data, train))
    if val is None:
        return data
    for name in _SCALING:
        if train._loader().get(name) != val._loader().get(name):
            raise ValueError("The two iterators scale their samples differently")
    data = validated_on(data, _whole(val, not data.classes))
    return replace(data, val=data.val and _live(data.val, data, val))


def _live(split: Split, data: Dataset, iterator: Iterator) -> Split:
    reader = iterator._reader() if isinstance(iterator, DataLoader) else None
    return LiveSplit(split, data, reader) if reader else split


def _is_another_draw(data: Dataset, split: str, facts: DataFacts) -> bool:
    """A random source never gives the same samples again, so only their form can be compared."""
    count, source = len(data.train), getattr(data, split)
    form = data.shape, data.classes, data.train.labels.shape[1:]
    is_alike = (
        form == (facts.intake.shape, facts.classes, facts.target_shape)
        and facts.fingerprint[split] is not None
        and (count == sum(facts.class_counts) if data.classes else count >= facts.samples_per_epoch)
    )
    return is_alike and isinstance(source, LiveSplit) and source._varies()


def _whole(iterator: Iterator, regression: bool | None) -> Dataset:
    return from_arrays("arrays", *iterator._contents(), regression=regression)

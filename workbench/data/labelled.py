"""More labelled data for a model that exists, read in the way that its training data was."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from workbench.base.notes import Caution
from workbench.data.columns import Schema
from workbench.data.corpus import Corpus
from workbench.data.dataset import Dataset, Split, main_input
from workbench.data.forms.opening import open_for_task
from workbench.data.forms.tags import with_tags
from workbench.data.forms.texts import in_numbers
from workbench.data.inputs import all_taken_in, encoded, known_names, with_usual_encoding
from workbench.data.intake import Intake
from workbench.data.options import Options, PhotoOptions, TableOptions
from workbench.data.photos.geometry import is_image
from workbench.data.sources.opening import Tabular
from workbench.data.tasks import TASKS
from workbench.formats.damage import blaming


def read_like(
    source: Any, intakes: Mapping[str, Intake], classes: list[str], options: Options
) -> Dataset:
    """A labelled source's validation split, or without one all of it, with its own classes. Of
    a dataset that was loaded before, the notes are only the new ones."""
    intake = intakes[main_input({name: own.shape for name, own in intakes.items()})]
    is_for_images = intake.photos or is_image(intake.shape)
    size = PhotoOptions(**asdict(intake.geometry())) if is_for_images else PhotoOptions()
    options = replace(
        with_usual_encoding(options, intake),
        photos=size,
        regression=not classes,
        wanted=None,
        like=intake,
    )
    data = open_for_task(source, options)
    if isinstance(data, Tabular) and data.reader:
        data = data.read(options, None, {*known_names(intake.table), *intake.text_columns})
    elif isinstance(data, Tabular):
        data = _labelled_table(data, intake.table, classes, options)
    if len(intakes) > 1 and data.train._cells:
        from workbench.data.tables.fields import with_columns

        split = with_columns(data.val or data.train, list(intakes))
        data = replace(data, val=split) if data.val else replace(data, train=split)
    notes = (*(() if isinstance(source, Dataset) else data.notes), *_choice_notes(data, intake))
    data = replace(data, train=data.val or data.train, val=None, test=None, notes=notes)
    data = encoded_like(data, intake)
    own = data.train
    samples, doubts = all_taken_in(own._inputs, intakes)
    split = own._with(samples)
    if options.task and options.task != data._task and not isinstance(source, Split):
        task = TASKS.create(options.task, data.classes, own.labels.shape[1:])
        split = split._with(y=task.read_targets(own.labels))
    is_bare = isinstance(source, Split) and not isinstance(own, Corpus)
    own_classes = _classes_of(source, classes) if is_bare else data.classes
    return Dataset(data.name, split, None, own_classes, (*data.notes, *doubts))


def encoded_like(data: Dataset, intake: Intake) -> Dataset:
    """Data that was loaded by itself has its own categories, medians, tags and vocabulary. This
    gives it those that a model was trained with."""
    if intake.text:
        return in_numbers(data, intake.text, intake.shape[0])
    if intake.tags and data.tags:
        data = with_tags(data, intake.tags)
    if not (data.train._cells and intake.table) or data._schema == intake.table:
        return data
    notes = []

    def anew(split: Split) -> Split:
        if split._cells is None:
            raise ValueError("its validation data is no table, so it cannot be encoded alike")
        table, rows = split._cells
        x, gaps = encoded(table, intake, rows)
        notes.extend(gaps)
        return split._with(x)

    with blaming(data.name):
        data = data._each(anew)
    uses = {n: use if use in ("label", "weight") else "left out" for n, use in data.columns.items()}
    uses |= {c.name: c.kind for c in intake.table.columns if uses.get(c.name) == "left out"}
    return replace(data, notes=(*data.notes, *notes), columns=uses, _schema=intake.table)


def _choice_notes(data: Dataset, intake: Intake) -> Iterator[Caution]:
    if data.val:
        yield Caution(
            f"Only the validation split of {data.name} counts: {len(data.val):,} of "
            f"{len(data.train) + len(data.val):,} samples. To choose yourself, give its .val or "
            ".train, or load a test file with val=0."
        )
    schemas = data._schema, intake.table
    if len({schema.label for schema in schemas if schema and not schema.has_pixels}) > 1:
        labels = [schema.label for schema in schemas if schema]
        yield Caution(f"Check the label: it is {labels[0]!r}, where training had {labels[1]!r}.")


def _classes_of(split: Split, classes: list[str]) -> list[str]:
    """Its labels are positions among the classes of its own dataset. A model that only numbers
    its classes takes them as they are."""
    are_numbered = classes == list(map(str, range(len(classes))))
    if not split._classes or (are_numbered and not all(map(str.isdecimal, split._classes))):
        return classes
    return split._classes


def _labelled_table(
    source: Tabular, schema: Schema | None, classes: list[str], options: Options
) -> Dataset:
    from workbench.data.tables.loading import as_dataset, as_dataset_like

    with source.opened(options, known_names(schema)) as (table, label):
        if options.fields:
            types: list[tuple[str | int, str]] = [(name, "number") for name in options.fields]
            weight = options.table.weight and table.find(options.table.weight)
            chosen = TableOptions(label or options.table.label, types=types, weight=weight)
            others = table.columns.keys() - set(map(table.name_of, chosen.names()))
            return as_dataset(
                source.name, table, replace(chosen, drop=list(others)), not classes, None
            )
        if schema is not None:
            return as_dataset_like(
                source.name, table, replace(schema, label=label or schema.label), classes
            )
        data = as_dataset(
            source.name, table, replace(options.table, label=label), not classes, None
        )
        if {"number", "pixel", "label"}.issuperset(data.columns.values()):
            return data
        raise ValueError("the model was not trained on a table, so each column must hold numbers")

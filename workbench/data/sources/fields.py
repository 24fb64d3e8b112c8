"""A dict of arrays, whose entries are the named fields of each sample."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.base.notes import about
from workbench.data.dataset import Dataset, Split
from workbench.data.labels import as_weights
from workbench.data.options import Options
from workbench.data.preprocess.alignment import aligned, indexed
from workbench.data.preprocess.arrays import labelled, read_samples
from workbench.data.preprocess.channels import with_channels_first
from workbench.formats.damage import blaming

_USUAL_LABELS = "label", "labels", "y", "target", "targets"


def holds_fields(source: Any, options: Options) -> bool:
    """A dict of nothing but single values for each sample is a table, and its entries columns."""
    if not isinstance(source, Mapping):
        return False
    kept = (values for name, values in source.items() if name not in options.table.drop)
    return bool(options.fields) or any(map(_has_rows, kept))


def read_fields(source: Mapping[Any, Any], options: Options, labels: Any = None) -> Dataset:
    """`labels` may be given beside the fields. Those that have no other role are the inputs."""
    fields, chosen, notes = {str(name): own for name, own in source.items()}, options.table, []
    for name in () if options.dialect.as_is else fields:
        fields[name], doubts = aligned(fields[name], indexed(source), f"the field {name!r}")
        notes += doubts
    roles = {"label": _USUAL_LABELS[0] if labels is not None else _label(fields, chosen.label)}
    labels = fields.pop(roles["label"]) if labels is None else labels
    if chosen.weight == roles["label"] and chosen.weight not in fields:
        raise ValueError(f"{chosen.weight!r} cannot be both the label and the weight")
    weights = None
    if chosen.weight is not None and (chosen.weight in fields or not options.fields):
        roles["weight"] = _named(fields, chosen.weight, "for the weight")
        with blaming(f"The field {roles['weight']!r}"):
            weights = as_weights(fields.pop(roles["weight"]), len(labels))
    unused = [_named(fields, name, "to drop") for name in chosen.drop if not options.fields]
    names = options.fields or [name for name in fields if name not in unused]
    if not names:
        raise ValueError("No field is left as an input")
    data, inputs = labelled("fields", labels, regression=options.regression), {}
    for name in (_named(fields, name, "as an input") for name in names):
        with blaming(f"The field {name!r}"):
            x, doubts = read_samples(fields[name], len(data.train), keeps_integers=True)
        inputs[name], moved = (x, []) if options.dialect.as_is else with_channels_first(x)
        notes += about(f"In the field {name!r}", [*doubts, *moved])
    train = Split(inputs, data.train.labels, weights=weights)
    return replace(data, train=train, notes=(*notes, *data.notes), _roles=roles)


def _has_rows(values: Any) -> bool:
    first = values[0] if isinstance(values, list | tuple) and values else None
    if isinstance(first, list | tuple | np.ndarray):
        return len({np.shape(row) for row in values}) == 1  # ragged ones are a table's cells
    return len(getattr(values, "shape", ())) > 1


def _label(fields: Collection[str], choice: str | int | None) -> str:
    if choice is not None:
        return _named(fields, choice, "for the label")
    if len(usual := [name for name in fields if name.lower() in _USUAL_LABELS]) != 1:
        raise ValueError(
            f"Say which field is the label, with datasets.load(..., label=): {', '.join(fields)}"
        )
    return usual[0]


def _named(fields: Collection[str], choice: str | int, purpose: str) -> str:
    if str(choice) not in fields:
        raise ValueError(
            f"There is no field {choice!r} {purpose}; there are: {', '.join(fields) or 'no others'}"
        )
    return str(choice)

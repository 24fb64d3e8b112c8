"""A table's label column: which it is, and whether it holds classes or targets."""

import numpy as np

from workbench.data.tables.kinds import has_id_name, is_numeric
from workbench.data.tables.pixels import PIXELS
from workbench.data.tables.values import Values
from workbench.formats.tables.cells import MISSING, categories
from workbench.formats.tables.table import Table

_USUAL_NAMES = "label", "target", "class", "labels", "y"
_MOST_NUMBERED_CLASSES, _FEWEST_ROWS_PER_CLASS = 20, 5


def usual_label(table: Table) -> str:
    """A column with one of the usual names, or else the last that is no ID. Beside 784 pixels it is
    the first, unless that varies less than the last, as a corner pixel does."""
    names = list(table.columns)
    by_lower_case = {name.lower(): name for name in reversed(names)}
    usual = [by_lower_case[name] for name in _USUAL_NAMES if name in by_lower_case]
    if usual and not (usual[0].lower() == "y" and "z" in by_lower_case):
        return usual[0]
    if len(names) == PIXELS + 1:
        first, last = (categories(table.columns[names[end]]).counts() for end in (0, -1))
        is_rather_last = first.max() > last.max()
        return names[-1] if is_rather_last else names[0]
    return next((name for name in reversed(names) if not has_id_name(name)), names[-1])


def has_label(values: Values, name: str, is_verbatim: bool) -> np.ndarray:
    """If `is_verbatim`, a text such as "NA" is a class."""
    if is_numeric(values, name) and not is_verbatim:
        return np.asarray(~np.isnan(values.figures(name)))
    texts = categories(values.table.columns[name], frozenset([""]) if is_verbatim else MISSING)
    return texts.spread([bool(text) for text in texts.distinct])


def read_labels(values: Values, name: str, regression: bool | None) -> tuple[list[str], np.ndarray]:
    """The classes and each row's position among them, or no classes and the targets."""
    has_numbers = is_numeric(values, name) and regression is not False
    if regression or (has_numbers and _are_quantities(values.figures(name))):
        return [], values.figures(name).astype(np.float32)
    texts = categories(values.table.columns[name], frozenset())
    count = len(texts.distinct)
    if regression is None and count > max(_MOST_NUMBERED_CLASSES, len(texts.codes) / 2):
        raise ValueError(
            f"the label column {name!r} has {count:,} different texts in {len(texts.codes):,} "
            "rows, so those are hardly classes. Choose another label"
        )
    order = list(range(count))
    if all(text.removeprefix("-").isdecimal() and len(text) < 20 for text in texts.distinct):
        order.sort(key=lambda code: int(texts.distinct[code]))
    return [texts.distinct[code] for code in order], texts.spread(np.argsort(order))


def _are_quantities(numbers: np.ndarray) -> bool:
    """Fractions are, and so are many different whole numbers, unless they count classes."""
    distinct = np.unique(numbers)
    if (distinct != distinct.round()).any():
        return True
    is_unbroken = distinct[0] in (0, 1) and distinct[-1] - distinct[0] + 1 == len(distinct)
    if is_unbroken and len(numbers) >= _FEWEST_ROWS_PER_CLASS * len(distinct):
        return False
    mostly_differ = len(distinct) > len(numbers) / 2 and not is_unbroken and len(distinct) > 5
    return len(distinct) > _MOST_NUMBERED_CLASSES or mostly_differ

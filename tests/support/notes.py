"""What the user is told."""

import warnings

import workbench as wb


def told(action, *arguments, **options):
    """The result, and the text of all warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = action(*arguments, **options)
    return result, "\n".join(str(warning.message) for warning in caught)


def load(source, **options):
    """All of it for training, unless `val` is given."""
    return told(wb.datasets.load, source, **{"val": 0} | options)


def samples(data):
    """Each training sample with its label."""
    x, y = data.train.arrays()
    labels = [data.classes[label] for label in y] if data.classes else y.tolist()
    return list(zip(x.tolist(), labels, strict=True))

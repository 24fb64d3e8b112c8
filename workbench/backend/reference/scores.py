"""Each batch's sums for the usual metrics, in a row of `sums`. `outputs` has a row for each
sample of all batches, and `rows` says which label is that sample's."""

from workbench.backend.arrays import Array, library_of


def of_classes(
    sums: Array, outputs: Array, rows: Array, labels: Array, weights: Array | None
) -> None:
    """The weighted log loss, the right answers and the log loss. A lone output is the probability
    of class 1. If any output is not finite, neither are the losses."""
    xp, classes = library_of(outputs), labels[rows].astype("int64")
    chances = xp.concatenate([1 - outputs, outputs], axis=1) if outputs.shape[1] == 1 else outputs
    chosen = chances[xp.arange(len(rows)), classes].astype("float64")
    losses = (outputs - outputs).sum(axis=1) - xp.log(xp.maximum(chosen, 1e-15))
    weighted = losses if weights is None else losses * weights[rows]
    _add_up(sums, weighted, chances.argmax(axis=1) == classes, losses)


def of_targets(sums: Array, outputs: Array, rows: Array, targets: Array) -> None:
    """The samples' mean squared and mean absolute errors."""
    errors = outputs.astype("float64") - targets[rows].reshape(outputs.shape)
    _add_up(sums, (errors * errors).mean(axis=1), abs(errors).mean(axis=1))


def own_and_rival(outputs: Array, classes: Array) -> Array:
    """Two rows: the probability of each sample's class, and the highest of the others."""
    xp, count = library_of(outputs), len(outputs)
    chances = xp.concatenate([1 - outputs, outputs], axis=1) if outputs.shape[1] == 1 else outputs
    by_class = chances.T.copy()  # the maximum of long rows is many times quicker
    flat, places = by_class.ravel(), classes * count + xp.arange(count)
    found = xp.empty((2, count), chances.dtype)
    found[0], flat[places] = flat[places], 0
    by_class.max(axis=0, out=found[1])
    return found


def _add_up(sums: Array, *columns: Array) -> None:
    for place, column in enumerate(columns):
        sums[:, place] = column.reshape(len(sums), -1).sum(axis=1)

"""A network for forecasts."""

import numpy as np

from workbench import sym
from workbench.graph.symbol import Symbol
from workbench.zoo.registries import Sample, register
from workbench.zoo.tabular import encoded, ensemble, fixed


@register
def forecaster(
    horizon: int = 1,
    sample: Sample | None = None,
    /,
    hidden: tuple[int, ...] = (64, 64),
    members: int = 4,
    dropout: float = 0.0,
) -> Symbol:
    """Starts by repeating a series' last value, and learns how the next ones differ from that.

    It sees the series' past relative to that value, so a trend does not lead it out of its depth.
    Of other columns it sees the last row.

    Args:
        horizon: How many values it predicts.
        sample: A `Sample` that describes the data.
        hidden: The number of units in each hidden layer.
        members: How many networks learn apart and answer together.
        dropout: The share of values that training drops after the hidden layers.
    """
    sample = sample or Sample((32, 1), answers="numbers")
    if len(sample.shape) != 2 or sample.answers != "numbers":
        raise ValueError('forecaster needs windows of a series; load the data with task="forecast"')
    data = sym.Variable("data")
    past = sym.Flatten(sym.slice_axis(data, axis=2, begin=0, end=1, name="series"), name="past")
    row = sym.Flatten(sym.slice_axis(data, axis=1, begin=-1, name="last_step"), name="last_row")
    last = sym.slice_axis(row, axis=1, begin=0, end=1, name="last_value")
    x = sym.Concat(sym.broadcast_sub(past, last, name="changes"), row, dim=1, name="features")
    usual_change = 1.0
    if sample.examples:
        windows = sample.examples()
        changes = windows[:, :, 0] - windows[:, -1:, 0]
        x = encoded(x, np.concatenate([changes, windows[:, -1]], axis=1), bins=0)
        usual_change = float(changes[:, -1 - horizon : -1].std()) if changes.any() else 1.0

    start = sym.Variable("head_weight", init="zero")
    change = ensemble(x, horizon, "numbers", hidden, members, dropout, weight=start)
    change = sym.broadcast_mul(
        change, fixed("usual_change", np.full((1, 1), usual_change)), name="change"
    )
    return sym.broadcast_add(change, last, name="forecast")

"""Charts in plain characters, which any terminal and any log can show."""

import numpy as np

from workbench.runs.storage.plots.chart import SPLITS, Chart

_COLUMNS, _ROWS, _MARGIN = 64, 11, 10
_MARKS = {"train": ".", "val": "o", "": "*"}


def as_text(chart: Chart) -> str:
    x_axis, y_axis = chart.x_axis, chart.y_axis
    grid = np.full((_ROWS, _COLUMNS), " ")
    for split, curve in chart.curves.items():
        columns = np.rint(x_axis.shares(curve.x) * (_COLUMNS - 1)).astype(int)
        rows = np.rint((1 - y_axis.shares(curve.y)) * (_ROWS - 1)).astype(int)
        grid[rows, columns] = _MARKS[split]
    levels = np.linspace(y_axis.high, y_axis.low, _ROWS)
    labels = [f"{level:.3g}" if row % 5 == 0 else "" for row, level in enumerate(levels)]
    ticks = ""
    for tick in x_axis.ticks():
        ticks = ticks.ljust(round(float(x_axis.shares(tick)) * (_COLUMNS - 1))) + f"{tick:,.10g} "
    legend = (f"{_MARKS[split]} {SPLITS[split]}" for split in chart.curves if split)
    lines = [
        "   ".join([chart.metric, *legend]),
        *(
            f"{label:>{_MARGIN - 2}} |{''.join(row)}"
            for label, row in zip(labels, grid, strict=True)
        ),
        f"{'+':>{_MARGIN}}{'-' * _COLUMNS}",
        f"{chart.x_title:>{_MARGIN - 2}}  {ticks}",
    ]
    return "\n".join(line.rstrip() for line in lines)

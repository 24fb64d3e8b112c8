"""A map of the codes into which an autoencoder squeezes its samples."""

from collections import Counter
from typing import Any

import numpy as np

from workbench_widgets.charts import figures
from workbench_widgets.markup.nodes import Node


def chart(codes: Any) -> Node:
    """`codes` is what `Inspection.codes` returns. The rarest of many labels share one colour."""
    labels = np.array(list(map(str, codes.labels or [""] * len(codes.rows))), object)
    counts, room = Counter(labels), len(figures.COLOURS)
    names = sorted(name for name, _ in counts.most_common(room - (len(counts) > room)))
    groups = [(name, labels == name) for name in names]
    groups += [("all others", ~np.isin(labels, names))] * (len(counts) > room)
    traces = [
        figures.trace(
            name,
            *codes.points[rows].T,
            mode="markers",
            marker={"color": figures.colour(number), "size": 4, "opacity": 0.8},
            text=[f"Sample {row}" for row in codes.rows[rows]],
            hovertemplate="%{text}<extra>%{fullData.name}</extra>",
            showlegend=bool(codes.labels),
        )
        for number, (name, rows) in enumerate(groups)
    ]
    size = codes.values[0].size
    axis = f"{size:,} numbers, projected onto two" if size > 2 else "the first number"
    return figures.cards([figures.figure(f"Map of the layer “{codes.layer}”", traces, axis)])

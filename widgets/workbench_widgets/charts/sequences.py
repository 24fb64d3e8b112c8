"""Charts of attention and of embeddings."""

from typing import Any

import numpy as np

from workbench_widgets.charts import figures
from workbench_widgets.markup import words

MOST_STEPS, MOST_TOKENS = 32, 300  # more could not be read

_INVISIBLE = {" ": "␣", "\n": "↵", "\t": "⇥", "": "<pad>"}
_SHADES = [[0, "rgba(128,128,128,0.06)"], [1, figures.ORANGE]]


def attention_chart(title: str, weights: np.ndarray, queries: Any, keys: Any) -> figures.Figure:
    """The first `MOST_STEPS` of one head's `weights`, with a row for each query."""
    shown = np.nan_to_num(weights[:MOST_STEPS, :MOST_STEPS].astype(np.float64)).round(4)
    rows, columns = _labels(queries[:MOST_STEPS]), _labels(keys[:MOST_STEPS])
    heatmap = figures.trace(
        title,
        range(len(columns)),
        range(len(rows)),
        type="heatmap",
        z=shown.tolist(),
        text=[[f"{query} takes from {key}" for key in columns] for query in rows],
        hovertemplate="%{text}: %{z:.1%}<extra></extra>",
        colorscale=_SHADES,
        zmin=0,
        colorbar={
            "thickness": 8,
            "outlinewidth": 0,
            "tickformat": ".0%",
            "tickfont": {"color": figures.GREY},
        },
        showlegend=False,
    )
    left: dict[str, Any] = {"autorange": "reversed", "title": {"text": "query"}}
    return figures.figure(title, [heatmap], "key", _named(columns), _named(rows) | left)


def embedding_chart(title: str, tokens: list[str], points: np.ndarray) -> figures.Figure:
    """The first `MOST_TOKENS`, each written at its point."""
    names = figures.trace(
        title,
        *points[:MOST_TOKENS].T,
        mode="text",
        text=_labels(tokens[:MOST_TOKENS]),
        textfont={"color": figures.BLUE, "size": 13},
        hovertemplate="%{text}<extra></extra>",
        cliponaxis=False,
        showlegend=False,
    )
    return figures.figure(title, [names], "first direction", y={"title": {"text": "second"}})


def _named(labels: list[str]) -> dict[str, Any]:
    ticks = {"tickvals": list(range(len(labels))), "ticktext": labels, "showgrid": False}
    is_short = max(map(len, labels), default=0) <= 2
    return (
        ticks
        | {"tickfont": {"size": 11 if len(labels) <= 20 else 9}}
        | ({"tickangle": 0} if is_short else {})
    )


def _labels(tokens: list[str]) -> list[str]:
    return [figures.plain(words.shortened(_INVISIBLE.get(token, token), 16)) for token in tokens]

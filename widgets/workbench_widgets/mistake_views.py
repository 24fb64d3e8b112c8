"""A run's mistakes as HTML and charts."""

from html import escape
from typing import Any

import numpy as np

from workbench_widgets import figures, pictures, text

Cell = tuple[int, int]

_MOST_CLASSES, _MOST_EXAMPLES, _MOST_COLUMNS, _MOST_POINTS = 20, 24, 12, 1500


def confusion_table(mistakes: Any, chosen: Cell | None) -> str:
    """Each count is a button whose key is "label answer". Of many classes, those with the most
    mistakes are shown."""
    counts, scores, classes = mistakes.confusion, mistakes.per_class().to_numpy(), mistakes.classes
    wrong = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = sorted(np.argsort(-wrong, kind="stable")[:_MOST_CLASSES].tolist())
    is_short = all(len(classes[i]) <= (3 if len(shown) > 4 else 10) for i in shown)

    def cell(label: int, answer: int) -> str:
        if not (count := counts[label, answer]):
            return "<td></td>"
        tint = figures.BLUE if label == answer else figures.ORANGE
        strength = 12 + 58 * (count / counts[label].sum()) ** 0.5
        tip = f"{classes[label]}, answered {classes[answer]}"
        return (
            f'<td aria-selected="{str((label, answer) == chosen).lower()}" '
            f'style="background: color-mix(in srgb, {tint} {strength:.0f}%, transparent)">'
            f"{text.button(f'{label} {answer}', str(count), tip)}</td>"
        )

    def row(i: int) -> str:
        name = classes[i] if is_short else f"{i} {text.shortened(classes[i], 18)}"
        own = "".join(f"<td>{'–' if np.isnan(s) else f'{s:.2f}'}</td>" for s in scores[i, :3])
        return f"<tr><th>{escape(name)}</th>{''.join(cell(i, j) for j in shown)}{own}</tr>"

    titles = [classes[i] if is_short else str(i) for i in shown] + ["precision", "recall", "F1"]
    head = "".join(f"<th>{escape(title)}</th>" for title in ["label ↓ answer →", *titles])
    table = (
        f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(map(row, shown))}</tbody></table>"
    )
    rest = f"These are the {len(shown)} most confused of {len(classes):,} classes."
    return table + text.muted(rest) * (len(shown) < len(classes))


def examples(mistakes: Any, cell: Cell | None) -> str:
    """Those with the highest loss, of all or of one cell: pictures, or else rows."""
    label, answer = (mistakes.classes[i] for i in cell) if cell else (None, None)
    worst = mistakes.worst(_MOST_EXAMPLES, label=label, answer=answer)
    heading = text.title(f"{label}, answered {answer}" if cell else "The highest losses")
    if not len(worst):
        return heading + text.muted("There are none now.")
    x, _ = mistakes.split.arrays(worst.index.to_numpy())
    rows = [[text.value(value) for value in row] for row in worst.itertuples(index=False)]
    if pictures.is_picture(x.shape[1:]):
        cards = "".join(map(_card, x, rows, worst.index))
        return f'{heading}<div class="wb-gallery">{cards}</div>'
    titles = list(map(str, worst.columns))
    if len(titles) == 3:  # no table, so the numbers themselves
        features = x.reshape(len(x), -1)[:, :_MOST_COLUMNS]
        titles += [f"x{i}" for i in range(features.shape[1])]
        rows = [row + [f"{v:.4g}" for v in own] for row, own in zip(rows, features, strict=True)]
    rows = [[text.shortened(value, 30) for value in row[:_MOST_COLUMNS]] for row in rows]
    return f'{heading}<div class="wb-scroll">{text.table(titles[:_MOST_COLUMNS], rows)}</div>'


def residual_charts(mistakes: Any) -> list[figures.Figure]:
    predictions, residuals = mistakes.predictions.ravel(), mistakes.residuals.ravel()
    stride = -(-len(residuals) // _MOST_POINTS)
    dots = {"mode": "markers", "marker": {"color": figures.BLUE, "size": 4, "opacity": 0.5}}
    scatter = figures.trace("residual", predictions[::stride], residuals[::stride], **dots)
    counts, edges = np.histogram(residuals[np.isfinite(residuals)].astype(np.float64), 30)
    bars = {"type": "bar", "marker": {"color": figures.BLUE}}
    spread = figures.trace("samples", (edges[:-1] + edges[1:]) / 2, counts, **bars)
    zero = {"zeroline": True, "zerolinecolor": figures.GREY}
    return [
        figures.figure("Residuals", [scatter], "prediction", y=zero),
        figures.figure("Their spread", [spread], "target − prediction"),
    ]


def _card(image: np.ndarray, row: list[str], number: int) -> str:
    label, answer, loss, *name = row
    words = f"{name[0] if name else f'Sample {number}'}: {label}, answered {answer}, loss {loss}"
    caption = f"{escape(label)}<br><i>{escape(answer)}</i>"
    picture = pictures.picture(pictures.as_pixels(image), words)
    return f"<figure>{picture}<figcaption>{caption}</figcaption></figure>"

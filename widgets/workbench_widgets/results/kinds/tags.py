"""Tags that are missed, and tags that are wrongly given."""

from typing import Any

import numpy as np

from workbench_widgets.markup import words
from workbench_widgets.markup.elements import muted, table
from workbench_widgets.markup.nodes import Child, Node, h
from workbench_widgets.results.kinds import labelled

_MOST_LISTED, _MOST_ON_A_SAMPLE = 20, 8


def summary(found: Any, counted: str) -> str:
    wrong = ((found.labels > 0) != found.answers).any(axis=1).sum()
    return f"{wrong:,} of {counted} have a missed or a wrong tag"


def charts(found: Any) -> Child:
    """Of many tags, those with the most mistakes are listed."""
    has, scores = found.labels > 0, found.per_class()[["precision", "recall", "f1"]].to_numpy()
    counts = np.stack([has, has & ~found.answers, ~has & found.answers]).sum(axis=1).T
    shown = sorted(np.argsort(-counts[:, 1:].sum(axis=1), kind="stable")[:_MOST_LISTED])
    rows = [
        (words.shortened(found.tags[i], 30), *counts[i].tolist(), *map(_percent, scores[i]))
        for i in shown
    ]
    rest = f"These {len(shown)} of {len(found.tags):,} tags have the most mistakes."
    header = "tag", "samples", "missed", "wrong"
    scored = (h("div.wb-number", name) for name in ("precision", "recall", "F1"))
    return table((*header, *scored), rows), muted(rest) if len(shown) < len(found.tags) else None


def examples(found: Any, worst: Any) -> Child:
    verdicts = [_verdict(found.tags, found.labels[i] > 0, found.answers[i]) for i in worst.index]
    return labelled.examples(found, worst, verdicts)


def _percent(score: float) -> Node:
    return h("div.wb-number", words.share(score))


def _verdict(tags: list[str], has: np.ndarray, is_given: np.ndarray) -> Node:
    kinds = {"missed": has & ~is_given, "wrong": ~has & is_given, "right": has & is_given}
    marks = [
        h(f"span.wb-{kind}", h("small", kind), f" {tags[i]}", title=f"{kind}: {tags[i]}")
        for kind, own in kinds.items()
        for i in np.flatnonzero(own)
    ]
    rest = len(marks) - _MOST_ON_A_SAMPLE
    more = f"and {rest:,} more" if rest > 0 else None
    return h("div.wb-tags", marks[:_MOST_ON_A_SAMPLE] or "rightly none", more)

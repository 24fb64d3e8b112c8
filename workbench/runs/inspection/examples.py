"""New samples, beside what a network makes of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.base.settings import check_range
from workbench.runs.inspection.snapshot import Snapshot
from workbench.trained.answers import inputs_for


@dataclass(frozen=True)
class Examples:
    """`inputs` are the main input as it was read, before any scaling. `predictions` and `answers`
    are as in `Mistakes`, also where a function for a loss makes `predict` give raw outputs."""

    names: list[Any]
    inputs: np.ndarray
    predictions: np.ndarray
    answers: np.ndarray


def examples(
    snapshot: Snapshot, x: Any, count: int, skip_damaged: bool, reading: dict[str, Any]
) -> Examples:
    check_range("count", count, at_least=1)
    card, learner = snapshot.manifest.card, snapshot.learner
    given = inputs_for(card, x, skip_damaged, reading)
    problems = given.problems or [""] * len(given.names)
    names = [name for name, problem in zip(given.names, problems, strict=True) if not problem]
    rows = np.arange(min(count, len(names)))
    samples = {name: own[rows] for name, own in given.samples.items()}
    readout = learner.model.readout
    predictions = readout.estimates(learner.all_outputs(samples))
    answers = readout.task.answers(predictions, *card.decision)
    return Examples(names[:count], samples[snapshot.manifest.data.main], predictions, answers)

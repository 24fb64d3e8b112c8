"""Symptoms in a run's measurements, each with what to try."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.runs.curves import Curves
from workbench.runs.inspection.mistakes import Mistakes
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.journal import last_state
from workbench.runs.training import Training

_FEWEST_STEPS = 100  # or one epoch, before a run can be called stuck
_SAMPLES = 512
_RECENT = 3  # points


class Hint(NamedTuple):
    """`kind` is "diverging", "stuck", "one class" or "overfitting"."""

    kind: str
    message: str


def divergence(training: Training, curves: Curves) -> str | None:
    """What shows that the run diverges, if anything does. It costs next to nothing."""
    if training.state == "failed":
        has_diverged = last_state(training.journal.milestones).values.get("diverged")
        return "The loss became NaN or infinite" if has_diverged else None
    if len(losses := curves.get("train_loss").y) <= _RECENT:
        return None
    classes = len(training.manifest.data.classes)
    # One batch's squared error may be small by luck, so there the bar is higher.
    bar = 3 * max(losses[0], math.log(classes)) if classes else 100 * losses[0]
    if losses[-_RECENT:].min() <= bar:
        return None
    return f"The loss has grown from {losses[0]:.3g} to {losses[-1]:.3g}"


def hints(training: Training, curves: Curves, now: Snapshot) -> Iterator[Hint]:
    if symptom := divergence(training, curves):
        yield Hint("diverging", f"{symptom}. Recover with a lower rate, or clip the gradient.")
        return
    if now.position.step >= min(_FEWEST_STEPS, now.manifest.steps_per_epoch):
        yield from _idle_answers(now)
    yield from _overfitting(now)


def _idle_answers(now: Snapshot) -> Iterator[Hint]:
    result = Mistakes(now, now.data.train._some(_SAMPLES))
    count, advice = len(result.labels), "Try a range test for the rate, and look for dead units."
    if not result.classes:
        error, spread = np.square(result.residuals).mean(), result.labels.var(axis=0).mean()
        if error > 0.98 * spread > 0:
            facts = f"Its squared error, {error:.3g}, is no better than the mean's, {spread:.3g}."
            yield Hint("stuck", f"{facts} {advice}")
        return
    shares = result.confusion / count
    labelled, answered = shares.sum(axis=1), shares.sum(axis=0)
    accuracy, chance = shares.trace(), labelled @ answered  # of the same answers, shuffled
    if np.count_nonzero(labelled) == 1:
        return
    if 1 - answered.max() <= 0.02 * (1 - labelled.max()):
        name = result.classes[answered.argmax()]
        facts = f"It answers {name!r} for {count * answered.max():.0f} of {count} training samples."
        is_imbalanced = labelled.max() > 1.5 / len(result.classes)
        yield Hint("one class", f"{facts} {'Try class weights.' if is_imbalanced else advice}")
    elif accuracy <= chance + 2 * math.sqrt(chance * (1 - chance) / count):
        facts = f"Its accuracy, {accuracy:.2f}, is about that of guessing, {chance:.2f}."
        yield Hint("stuck", f"{facts} {advice}")


def _overfitting(now: Snapshot) -> Iterator[Hint]:
    history = [row for row in now.position.history if "val_loss" in row]
    best = min(history, key=lambda row: row["val_loss"], default=None)
    if best is None or len(history) - best["epoch"] < 2:
        return
    has_risen = all(row["val_loss"] > 1.05 * best["val_loss"] for row in history[-2:])
    if has_risen and history[-1]["train_loss"] < 0.9 * best["train_loss"]:
        yield Hint(
            "overfitting",
            f"Since epoch {best['epoch']}, the validation loss has risen from "
            f"{best['val_loss']:.3g} to {history[-1]['val_loss']:.3g} while the training loss "
            "fell. Go back to that epoch, or try weight decay, dropout or more data.",
        )

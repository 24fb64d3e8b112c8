"""Telling from a run's log alone whether it has gone astray, which costs next to nothing."""

import math
from typing import NamedTuple

import numpy as np

from workbench.runs.model.own_losses import head_loss
from workbench.runs.state.manifest import Manifest
from workbench.runs.storage.curves import Curves
from workbench.runs.storage.journal import last_state
from workbench.runs.training.controller import Controller

RECENT = 5  # points
_RECENT_IF_HIGH = 3
# Many networks overshoot in their first steps, and then learn.
_SETTLING_STEPS, _SETTLING_STEPS_AT_END = 50, 25


class Collapse(NamedTuple):
    symptom: str
    sound_until: int  # the last step that was logged before it


def divergence(controller: Controller, curves: Curves) -> str | None:
    """What shows that the run diverges, if anything does."""
    if controller.state == "failed" and last_state(controller.journal.milestones).values.get(
        "diverged"
    ):
        return "The loss or the weights have become too large to compute with"
    if len(losses := curves.get("train_loss").y) <= _RECENT_IF_HIGH:
        return None
    classes = len(controller.manifest.data.classes)
    # One batch's squared error may be small by luck, so there the bar is higher.
    bar = 3 * max(losses[0], math.log(classes)) if classes else 100 * abs(losses[0])
    if losses[-_RECENT_IF_HIGH:].min() > bar:
        return f"The loss has grown from {figure(losses[0])} to {figure(losses[-1])}"
    return found.symptom if (found := collapse(controller, curves)) else None


def collapse(controller: Controller, curves: Curves) -> Collapse | None:
    """A run that does no better than guessing, after its loss shot up or after it had learnt.
    One that never did anything else is merely stuck."""
    data, chance = controller.manifest.data, _loss_of_guessing(controller.manifest)
    name = "train_loss" if data.classes else "train_mse"
    steps, losses = curves.get(name, by="step")
    if not chance or len(losses) <= RECENT or np.median(losses[-RECENT:]) < 0.9 * chance:
        return None
    if data.classes and recent_skill(controller.manifest, curves) > 0.1:
        return None
    # Single points are noisy, so having learnt takes a whole epoch.
    learnt = [row for row in controller.position.history if row.get(name, chance) < 0.6 * chance]
    sound = learnt[-1]["epoch"] * controller.manifest.steps_per_epoch if learnt else 0
    if learnt and losses[-2 * RECENT :].min() < 0.6 * chance:
        return None
    usual = max(losses[0], chance, math.log(len(data.classes) or 1))
    spikes = np.flatnonzero((steps > sound) & (losses > (2 if data.classes else 10) * usual))
    if len(spikes):
        sound = int(steps[spikes[0] - 1])
        symptom = f"The loss shot up at step {steps[spikes[0]]:,.0f}, and the network now does"
    elif learnt:
        symptom = f"The network had learnt something by epoch {learnt[-1]['epoch']}, but now does"
    else:
        return None
    if steps[-1] - sound < (_SETTLING_STEPS_AT_END if controller.is_complete else _SETTLING_STEPS):
        return None
    return Collapse(f"{symptom} no better than guessing", sound)


def has_usual_scores(manifest: Manifest) -> bool:
    """With a user's own loss or task, nothing tells what guessing would score."""
    data = manifest.data
    return bool(head_loss(manifest.config.loss, data) and (data.has_usual_task or data.classes))


def recent_skill(manifest: Manifest, curves: Curves) -> float:
    """The `skill` of the last few training batches."""
    scores = curves.get("train_accuracy" if manifest.data.classes else "train_mse").y[-RECENT:]
    return skill(manifest, float(scores.mean())) if len(scores) else 0.0


def skill(manifest: Manifest, score: float) -> float:
    """Of an accuracy or a squared error: 0 for the best constant answer, and 1 for no mistake."""
    data = manifest.data
    if not data.classes:
        return 1 - score / data.target_variance if data.target_variance else 0.0
    commonest = max(data.class_counts) / sum(data.class_counts)
    return (score - commonest) / (1 - commonest) if commonest < 1 else 0.0


def figure(value: float) -> str:
    """Three digits, and no exponent for everyday sizes."""
    return f"{value:,.0f}" if 999 < abs(value) < 1e15 else f"{value:.3g}"


def _loss_of_guessing(manifest: Manifest) -> float | None:
    """That of the best answer that ignores the sample. For regression it is the squared error."""
    if not has_usual_scores(manifest):
        return None
    if not manifest.data.classes:
        return manifest.data.target_variance
    counts, weights = np.array(manifest.data.class_counts), manifest.class_weights
    masses = counts * (1.0 if weights is None else weights) / counts.sum()
    masses = masses[masses > 0]
    return float(-masses @ np.log(masses / masses.sum()))

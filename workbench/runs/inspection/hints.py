"""Symptoms in a run's measurements, each with what to try."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from workbench.data.dataset import Split
from workbench.runs.errors import RunError
from workbench.runs.inspection.divergence import (
    RECENT,
    divergence,
    figure,
    has_usual_scores,
    recent_skill,
    skill,
)
from workbench.runs.inspection.mistakes import Mistakes
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.state.progress import History, scored_split
from workbench.runs.storage.curves import Curves
from workbench.runs.training.controller import Controller
from workbench.runs.training.recalibration import Recalibration, recalibrate
from workbench.trained.generation import SEES_AHEAD, sees_ahead

_FEWEST_STEPS = 100  # in which a slow start and lagging statistics are normal
_SAMPLES, _LARGE_SAMPLES, _LARGE = 512, 128, 3 * 64 * 64  # the last is values in a sample
_GOOD_ENOUGH = 0.95  # an accuracy that needs no more epochs
_TOO_GOOD = 0.7  # skill at the next character, which prose does not allow
_EPOCHS = 3  # that make a trend


class Hint(NamedTuple):
    """`kind` is "diverging", "sees ahead", "schedule ended", "lagging statistics", "stuck",
    "one class", "overfitting" or "still improving". `message` gives the figures and what to try."""

    kind: str
    message: str


def hints(controller: Controller, curves: Curves, snapshot: Callable[[], Snapshot]) -> list[Hint]:
    """A cause hides the symptoms that follow from it. A `snapshot` is taken and measured only
    where the log leaves doubt."""
    if symptom := divergence(controller, curves):
        advice = (
            "The learning rate is probably too high. Recover from before that, with a lower one."
        )
        return [Hint("diverging", f"{symptom}. {advice}")]
    if _may_copy(controller, curves):
        with contextlib.suppress(RunError):
            if sees_ahead(snapshot().estimates, controller.manifest.data.intake):
                return [Hint("sees ahead", SEES_AHEAD)]
    history, found = list(controller.position.history), list(_ended_schedule(controller))
    if any(row[name] <= 0 for row in history for name in row if name.endswith("_loss")):
        return found  # trends are judged by ratios
    has_halted = bool(history) and (controller.is_complete or controller.state != "running")
    # Lagging statistics also raise the validation loss, so they must be ruled out first.
    overfitting = list(_overfitting(history, bool(controller.manifest.data.classes)))
    is_due = has_halted or overfitting or controller.position.step >= _FEWEST_STEPS
    can_be_judged = controller.manifest.data.classes or has_usual_scores(controller.manifest)
    if is_due and can_be_judged and not _plainly_works(controller, curves, history):
        may_be_idle = not found and _has_had_its_chance(controller, curves, history)
        with contextlib.suppress(RunError):  # the data or the network's code may not be at hand
            found += _measured(controller, snapshot, may_be_idle)
    is_remedied = controller.manifest.config.keep_best
    if not is_remedied and all(hint.kind != "lagging statistics" for hint in found):
        found += overfitting
    if not found and controller.is_complete:
        found += _still_improving(history, curves)
    return found


def _may_copy(controller: Controller, curves: Curves) -> bool:
    """Whether it is a language model, and suspiciously good."""
    manifest = controller.manifest
    return manifest.data.bound_task.form == "corpus" and recent_skill(manifest, curves) > _TOO_GOOD


def _ended_schedule(controller: Controller) -> Iterator[Hint]:
    manifest, config = controller.manifest, controller.manifest.config
    end = (config.schedule or {}).get("max_update")
    if not (config.lr and isinstance(end, int) and end <= controller.position.step):
        return
    if config.epochs * manifest.steps_per_epoch - end < manifest.steps_per_epoch:
        return
    with contextlib.suppress(ValueError):  # the schedule may not be registered here
        rate = controller.learner.parts.new_optimizer(config)._rate_at(controller.position.step + 1)
        if rate <= config.lr / 1000:
            yield Hint(
                "schedule ended",
                f"The schedule brought the learning rate down to {'almost ' * (rate > 0)}0 at "
                f"epoch {end / manifest.steps_per_epoch:.4g} of {config.epochs}, so the later "
                "epochs learn nothing. Stretch the schedule over more epochs, or remove it.",
            )


def _plainly_works(controller: Controller, curves: Curves, history: History) -> bool:
    """Whether it is well above guessing, and about as good in validation as in training."""
    manifest = controller.manifest
    name = "val_accuracy" if manifest.data.classes else "val_mse"
    if (trained := recent_skill(manifest, curves)) < 0.2:
        return False
    is_scored = bool(history) and name in history[-1]
    return is_scored and skill(manifest, history[-1][name]) >= 0.85 * trained


def _has_had_its_chance(controller: Controller, curves: Curves, history: History) -> bool:
    """A slow start is not called stuck while the loss still falls."""
    if controller.is_complete or (history and controller.state == "stopped"):
        return True
    if controller.position.step < _FEWEST_STEPS:
        return False
    if len(history) > 1:
        return bool(history[-1]["train_loss"] >= 0.995 * history[-2]["train_loss"])
    losses = curves.get("train_loss").y
    return len(losses) > RECENT and losses[-RECENT:].mean() >= 0.97 * losses[0]


def keeps_statistics(controller: Controller) -> bool:
    return any(p.role == "mean" for p in controller.learner.model.parameters.values())


def _measured(
    controller: Controller, snapshot: Callable[[], Snapshot], may_be_idle: bool
) -> list[Hint]:
    may_lag = keeps_statistics(controller)
    if not (may_lag or may_be_idle):
        return []
    now = snapshot()
    sample = now.data.train._some(
        _LARGE_SAMPLES if math.prod(now.data.shape) > _LARGE else _SAMPLES
    )
    result = Mistakes(now, sample)
    lagging = list(_lagging(now, sample, result)) if may_lag else []
    return lagging or (list(_idle_answers(result)) if may_be_idle else [])


def _lagging(now: Snapshot, sample: Split, before: Mistakes) -> Iterator[Hint]:
    """Tries the remedy, on the snapshot's own copy of the network."""
    try:
        recalibrate(now.learner, sample, Recalibration("population", now.manifest.config, False))
    except ValueError:  # such as that every BatchNorm layer is frozen
        return
    after = Mistakes(now, sample)
    if _balanced_skill(after) - _balanced_skill(before) <= max(0.15, _balanced_skill(after) / 4):
        return
    if before.classes:
        old, new = (np.mean(result.answers == result.labels) for result in (before, after))
        effect = f"takes the accuracy from {old:.0%} to {new:.0%}"
    else:
        old, new = (np.abs(result.residuals).mean() for result in (before, after))
        effect = f"takes the average error from {figure(float(old))} to {figure(float(new))}"
    yield Hint(
        "lagging statistics",
        "The network has learnt more than its scores show, because the averages that its "
        f"BatchNorm layers keep are out of date. Recalibrate them: on {len(sample)} training "
        f"samples, that {effect}.",
    )


def _balanced_skill(result: Mistakes) -> float:
    """0 for any constant answer or worse, and 1 for no mistake. Each class counts the same."""
    if not result.classes:
        variance = result.labels.var(axis=0).mean()
        return (
            max(0.0, float(1 - np.square(result.residuals).mean() / variance)) if variance else 0.0
        )
    confusion = result.confusion
    counts = confusion.sum(axis=1)
    recalls = confusion.diagonal()[counts > 0] / counts[counts > 0]
    return max(0.0, float(recalls.sum() - 1) / max(1, len(recalls) - 1))


def _idle_answers(result: Mistakes) -> Iterator[Hint]:
    count, advice = len(result.labels), "Search for a better learning rate, or try another network."
    if not result.classes:
        error, variance = np.square(result.residuals).mean(), result.labels.var(axis=0).mean()
        if error > 0.98 * variance > 0:
            yield Hint(
                "stuck",
                f"The network is typically off by {figure(math.sqrt(error))}. Always answering "
                f"the average would be off by {figure(math.sqrt(variance))}. {advice}",
            )
        return
    shares = result.confusion / result.labels.size
    labelled, answered = shares.sum(axis=1), shares.sum(axis=0)
    accuracy, chance = shares.trace(), labelled @ answered  # of the same answers, shuffled
    if np.count_nonzero(labelled) == 1:
        return
    if 1 - answered.max() <= 0.02 * (1 - labelled.max()):
        name, times = result.classes[answered.argmax()], count * answered.max()
        if labelled[answered.argmax()] > 1.5 / len(result.classes):
            advice = "That is the commonest class, so give the rarer ones more weight."
        facts = f"The network answers {name!r} for {times:.0f} of {count} training samples."
        if result.labels.ndim > 1:
            facts = f"The network answers {name!r} nearly everywhere."
            advice = "Train it for longer, or search for a better learning rate."
        yield Hint("one class", f"{facts} {advice}")
    elif accuracy <= chance + 2 * math.sqrt(chance * (1 - chance) / count) and (
        _balanced_skill(result) < 0.25  # finding a rare class hardly moves the accuracy
    ):
        facts = f"The network gets {accuracy:.0%} right, and guessing would get {chance:.0%}."
        yield Hint("stuck", f"{facts} {advice}")


def _overfitting(history: History, has_classes: bool) -> Iterator[Hint]:
    history = [row for row in history if "val_loss" in row]
    best = min(history, key=lambda row: row["val_loss"], default=None)
    if best is None or len(history) - best["epoch"] < _EPOCHS:
        return
    # The lowest may be one lucky epoch, so the bar comes from a running median.
    windows = np.lib.stride_tricks.sliding_window_view([r["val_loss"] for r in history], _EPOCHS)
    low = np.median(windows, axis=1).min()
    bar = max(1.1 * low, low + 0.02 * has_classes)
    last, has_risen = history[-1], all(row["val_loss"] > bar for row in history[-_EPOCHS:])
    if has_risen and last["train_loss"] < min(0.85 * best["train_loss"], 0.7 * last["val_loss"]):
        yield Hint(
            "overfitting",
            f"The network is learning its training samples by heart. Since epoch {best['epoch']}, "
            f"its validation loss has risen from {figure(best['val_loss'])} to "
            f"{figure(last['val_loss'])} while the training loss fell. Go back to that epoch, or "
            "try weight decay, dropout or more data.",
        )


def _still_improving(history: History, curves: Curves) -> Iterator[Hint]:
    split, last = scored_split(history[-1]), history[-1]
    loss, accuracy = f"{split}_loss", f"{split}_accuracy"
    if last.get(accuracy, 0) >= _GOOD_ENOUGH:
        return
    if len(history) == 1:
        if len(losses := curves.get("train_loss").y) < RECENT:
            return
        _, old, new = (float(part.mean()) for part in np.array_split(losses, 3))
        split, span, is_improving = "train", "Towards the end", new < 0.95 * old
    else:
        count = min(_EPOCHS, len(history)) - 1
        earlier, then = history[:-count], history[-count - 1]
        old, new = then[loss], last[loss]
        span = f"In the last {count} epochs" if count > 1 else "In the last epoch"
        share = 0.99 if accuracy in last else 0.97  # there is no accuracy to bear it out
        is_improving = (
            new < min(history[-2][loss], share * min(row[loss] for row in earlier))
            and last["train_loss"] < 0.99 * then["train_loss"]
            and last.get(accuracy, 1) >= max(row.get(accuracy, 0) for row in earlier) + 0.005
        )
    if is_improving:
        yield Hint(
            "still improving",
            f"{span}, the {'validation' if split == 'val' else 'training'} loss still fell from "
            f"{figure(old)} to {figure(new)}. More epochs will probably give a better network.",
        )

"""Numbers and settings, as people write them."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

_METRICS = {
    "logloss": "Log loss",
    "mse": "Mean squared error",
    "mae": "Mean absolute error",
    "rmse": "RMSE",
    "r2": "R²",
    "f1": "F1",
    "iou": "IoU",
    "roc_auc": "ROC AUC",
    "top_k_accuracy": "Top-k accuracy",
    "lr": "Learning rate",
}
_SPLITS = {"train": "training", "val": "validation"}


def number(value: float, digits: int = 4) -> str:
    """Rounded to `digits`, but never before the point. Only the extremes get an exponent."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if value and not 1e-6 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return str(np.format_float_positional(float(f"{value:.{digits}g}"), trim="-"))


def exact(setting: Any) -> str:
    """A setting as it is typed into a field. Reading it back gives the same value."""
    if isinstance(setting, list | tuple):
        return ", ".join(map(exact, setting))
    if isinstance(setting, float) and (setting == 0 or 1e-6 <= abs(setting) < 1e12):
        return str(np.format_float_positional(setting, trim="-"))
    return "" if setting is None else str(setting)


def value(setting: Any) -> str:
    """A setting or a table's cell, to be read."""
    if isinstance(setting, Mapping):
        rest = [f"{name} {value(own)}" for name, own in setting.items() if name != "name"]
        return str(setting["name"]) if "name" in setting else "; ".join(rest) or "none"
    if isinstance(setting, list | tuple):
        return ", ".join(map(value, setting)) or "none"
    if isinstance(setting, bool | np.bool_):
        return "yes" if setting else "no"
    if isinstance(setting, Real):
        return number(float(setting))
    return "none" if setting is None else str(setting)


def is_share(metric: str, highest: float = 1) -> bool:
    """A loop of the user's own may log its accuracy in per cent."""
    return metric.endswith(("accuracy", "f1", "iou")) and highest <= 1


def score(metric: str, figure: float) -> str:
    return (
        f"{figure:.1%}" if is_share(metric, figure) and math.isfinite(figure) else number(figure, 3)
    )


def share(figure: float) -> str:
    return "–" if math.isnan(figure) else f"{figure:.0%}"


def metric_title(name: str) -> str:
    """From a name in a run's history, such as "logloss" or "val_accuracy"."""
    split, _, rest = name.partition("_")
    if split in _SPLITS and rest:
        return f"{_SPLITS[split].capitalize()} {in_sentence(metric_title(rest))}"
    return _METRICS.get(name) or name.replace("_", " ").capitalize()


def in_sentence(title: str) -> str:
    """Without its capital, unless it begins with an abbreviation."""
    return (
        title[0].lower() + title[1:] if title[1:2].islower() and not title[2:3].isupper() else title
    )


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def epoch(position: float) -> str:
    return f"{round(position, 2):g}"


def shape(sides: Sequence[int]) -> str:
    return "×".join(map(str, sides))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def size(nbytes: float) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6)):
        if nbytes >= factor:
            return f"{nbytes / factor:.1f} {unit}"
    return f"{nbytes / 1e3:.0f} kB"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"

"""Trials in order of merit, and in words."""

import math
from collections.abc import Iterable
from typing import Any

from workbench.sweeps.plan import Plan
from workbench.sweeps.trial import Trial, is_scored

_TIERS = {"finished": 0, "changed": 2, "diverged": 3, "failed": 4, "deleted": 5}


def ranked(trials: Iterable[Trial], goal: str) -> list[Trial]:
    """Finished ones come first, as the others' scores are of fewer epochs."""

    def place(trial: Trial) -> tuple[int, float]:
        tier = _TIERS.get(trial.state, 1)
        sign = -1 if goal == "max" else 1
        return tier, sign * trial.scores[-1] if is_scored(trial) else math.inf

    return sorted(trials, key=place)


def headings(plan: Plan) -> list[str]:
    return ["state", plan.metric, "epoch", *plan.space]


def rows_of(trials: Iterable[Trial], plan: Plan) -> dict[int, list[Any]]:
    """What stands under the `headings`, by trial number, with the best trial first."""
    return {
        t.number: [t.state, t.score, len(t.scores), *map(t.settings.get, plan.space)]
        for t in ranked(trials, plan.goal)
    }


def as_table(trials: Iterable[Trial], plan: Plan) -> Any:
    import pandas

    rows = rows_of(trials, plan)
    return pandas.DataFrame([*rows.values()], pandas.Index([*rows], name="trial"), headings(plan))


def as_line(trial: Trial, metric: str) -> str:
    settings = ", ".join(
        f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in trial.settings.items()
    )
    score = "" if trial.score is None else f"  {metric} {trial.score:.4f}"
    cause = f"  {trial.message}" if trial.state == "failed" else ""
    return f"trial {trial.number}  {trial.state}{score}  {settings}{cause}"

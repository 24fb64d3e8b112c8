"""Decoding every photo before training starts, to find the damaged ones."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from workbench.backend.limits import usable_cpus
from workbench.base.notes import left_out, some
from workbench.data.batches import Progress, made_ahead, row_ranges
from workbench.data.photos.photos import DamagedImage, Photos

R = TypeVar("R")

_PER_TASK = 16


def for_each(work: Callable[[int], R], count: int, progress: Progress | None = None) -> Iterator[R]:
    """`work` for each photo's number, on all cores."""

    def work_on(numbers: np.ndarray) -> list[R]:
        return list(map(work, numbers.tolist()))

    done = 0
    for results in made_ahead(work_on, row_ranges(count, _PER_TASK), usable_cpus()):
        yield from results
        done += len(results)
        if progress:
            progress("photos", done, count)


def intact(
    photos: Photos, skip_damaged: bool, progress: Progress | None
) -> tuple[np.ndarray, list[str]]:
    """A mask of the photos that can be read, and a note on the others."""
    problems = problems_of(photos, progress)
    notes = report_damage(list(filter(None, problems)), len(photos), skip_damaged)
    return np.array([not problem for problem in problems]), notes


def problems_of(photos: Photos, progress: Progress | None = None) -> list[str]:
    """For each photo its name and why it cannot be read, or nothing if it can."""

    def problem(row: int) -> str:
        try:
            photos.uncropped(row)
        except DamagedImage as error:
            return str(error)
        return ""

    return list(for_each(problem, len(photos), progress))


def report_damage(problems: list[str], count: int, skip_damaged: bool) -> list[str]:
    if len(problems) == count:
        raise DamagedImage(f"No photo can be read: {some(problems)}")
    if problems and not skip_damaged:
        raise DamagedImage(
            f"Of {count:,} photos, some cannot be read: {some(problems)}. Mend or remove them, or "
            "skip them with skip_damaged=True (--skip-damaged)."
        )
    return [left_out("photos that cannot be read", problems)] if problems else []

"""Measuring a run that trains in the background, and reporting a figure against its target."""

import statistics
import time

ENDLESS = {"epochs": 1_000_000}


def speed_of(run, seconds, meanwhile=time.sleep):
    """Steps per second by the clock, so that everything between the steps counts too."""
    marks = []
    unsubscribe = run.subscribe(
        lambda event: event.kind == "progress" and marks.append((event.step, time.perf_counter()))
    )
    meanwhile(seconds)
    while len(marks) < 2:
        meanwhile(0.1)
    unsubscribe()
    (first_step, started), (last_step, ended) = marks[0], marks[-1]
    return (last_step - first_step) / (ended - started)


def paired_ratios(changed, usual, rounds):
    """Each measurement of `changed`, against the mean of `usual` before and after it."""
    before = usual()
    for _ in range(rounds):
        value, after = changed(), usual()
        yield 2 * value / (before + after)
        before = after


def judge(what, values, at_least=None, at_most=None, unit="×"):
    """Print the median, and return whether it meets its target."""
    values = list(values)
    median = statistics.median(values)
    is_met = median >= at_least if at_most is None else median <= at_most
    spread = f" ({min(values):.2f} to {max(values):.2f})" if len(values) > 1 else ""
    target = f"at least {at_least:.3g}" if at_most is None else f"at most {at_most:.3g}"
    verdict = "" if is_met else "  MISSED"
    print(f"{what}: {median:.2f}{unit}{spread}; target {target}{verdict}", flush=True)
    return is_met

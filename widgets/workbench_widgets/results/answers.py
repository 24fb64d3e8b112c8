"""A table of predictions, as `predict_table` gives it, on screen."""

from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets.markup import pictures, texts, words
from workbench_widgets.markup.elements import alert, bar, muted, notes, table, title
from workbench_widgets.markup.nodes import Child, Node, h
from workbench_widgets.markup.samples import pictured
from workbench_widgets.results.kinds import overlays, reconstructions

_MOST_ROWS, _MOST_COLUMNS, _MOST_CLASSES, _MOST_COMPARED = 100, 12, 10, 24
_MOST_CHARACTERS = 40
_COMPARED = {"overlays": overlays.answered, "reconstructions": reconstructions.answered}


def answers_to(
    run: wb.Run, found: Any, samples: Any, how: dict[str, Any], labels: np.ndarray | None
) -> Child:
    """`found` is the table for `samples`, which were read as `how` says."""
    _, answers, problems = _split(found)
    if len(found) == 1 and problems[0]:
        return alert(problems[0])
    if compare := next((_COMPARED[kind] for kind in run.pictures if kind in _COMPARED), None):
        reading = {name: value for name, value in how.items() if name != "at"}
        with wb.cautions():  # making the table has told them
            given = run.inspect(how["at"]).examples(samples, _MOST_COMPARED, **reading)
        names = [PurePath(n).name if isinstance(n, str) else f"Row {n}" for n in given.names]
        names = names if isinstance(samples, str) else ["This sample"]
        unread = [f"{n}: {p}" for n, p in zip(found.iloc[:, 0], problems, strict=True) if p]
        is_cut = len(found) - len(unread) > _MOST_COMPARED
        rest = muted(f"These are the first {_MOST_COMPARED}.") if is_cut else None
        return compare(run, replace(given, names=names), labels), rest, notes(unread, True)
    if "forecasts" in run.pictures:
        return muted("The last row is first. Each forecasts the rows after it."), _many_answers(
            run, found[::-1]
        )
    if len(found) > 1:
        return _many_answers(run, found)
    return _one_answer(run, list(next(answers.itertuples(index=False))), samples, how["at"])


def probabilities(heading: str, names: list[str], values: Any) -> Node:
    """The likeliest."""
    ranked = sorted(zip(values, names, strict=True), reverse=True)[:_MOST_CLASSES]
    rows = [(name, f"{p:.1%}", bar(p, "Probability")) for p, name in ranked]
    return table((heading, "Probability", ""), rows)


def _split(found: Any) -> tuple[Any, Any, list[str]]:
    """The inputs' own columns, the answers, and for each row why it has no answer, if so."""
    count = len(found.attrs["answers"])
    inputs, answers = found.iloc[:, :-count], found.iloc[:, -count:]
    if not str(answers.columns[-1]).endswith("problem"):
        return inputs, answers, [""] * len(found)
    return (
        inputs,
        answers.iloc[:, :-1],
        [p if isinstance(p, str) else "" for p in answers.iloc[:, -1]],
    )


def _one_answer(run: wb.Run, values: list[Any], samples: Any, at: wb.Checkpoint | None) -> Child:
    seen = None
    if main := pictured(run.inputs):
        maps = run.inspect(at).feature_maps(samples)
        image = maps[main if len(run.inputs) > 1 else next(iter(maps))].reshape(run.sample_shape)
        seen = pictures.picture(pictures.as_pixels(image), "What the network sees", (224, 224))
    if not (run.classes or run.tags):
        told = words.shortened(words.value(values[:_MOST_ROWS]), 200)
        return title(f"Prediction: {told}"), seen and h("div.wb-answer", seen)
    heading, names = ("Tag", run.tags) if run.tags else ("Class", run.classes)
    answer = f"Tags: {values[0] or 'none'}" if run.tags else f"Answer: {values[0]}"
    return title(answer), h("div.wb-answer", seen, probabilities(heading, names, values[1:]))


def _many_answers(run: wb.Run, found: Any) -> Child:
    """The answer comes first, or a wide table would push it out of sight."""
    inputs, answers, problems = _split(found[:_MOST_ROWS])
    inputs = inputs.iloc[:, :_MOST_COLUMNS]
    header = ["Answer", "Probability"] if run.classes else ["Tags" if run.tags else "Prediction"]

    def line(given: Any, own: Any, problem: str) -> list[Child]:
        if problem:
            answer = [problem, ""][: len(header)]
        elif run.classes:
            answer = [str(own[0]), f"{max(own[1:]):.1%}"]
        else:
            answer = [(own[0] or "none") if run.tags else words.value(own)]
        return [*answer, *map(cell, given)]

    def cell(value: Any) -> Child:
        if run.vocabulary and len(str(value)) > _MOST_CHARACTERS:
            return texts.passage(words.shortened(str(value), 10 * _MOST_CHARACTERS))
        return words.shortened(str(value), _MOST_CHARACTERS)

    rows = map(line, inputs.itertuples(index=False), answers.itertuples(index=False), problems)
    rest = muted(f"These are the first {_MOST_ROWS}.") if len(found) > _MOST_ROWS else None
    return table([*header, *map(str, inputs.columns)], rows), rest

"""What a language model writes, and which passages surprise it."""

import contextlib
import math
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets.markup import samples, texts, words
from workbench_widgets.markup.elements import muted, title
from workbench_widgets.markup.nodes import Child, Node, h

_LENGTH, _TEMPERATURE, _SEED = 160, 0.8, 0
_MOST_SAMPLES, _MOST_PASSAGES, _MOST_CHARACTERS = 4, 6, 256
_FULL_SURPRISE = -math.log(1e-4)


def summary(found: Any, counted: str) -> str:
    wrong = (found.labels != found.answers).mean()
    perplexity = words.number(float(np.exp(_surprises(found, slice(None)).mean())), 3)
    return f"in {counted}, {wrong:.1%} of the guesses are wrong, and the perplexity is {perplexity}"


def examples(found: Any, worst: Any) -> Child:
    shown = (_passage(found, row) for row in worst.index[:_MOST_PASSAGES])
    key = "The stronger its colour, the less a character was expected. Point at one for more."
    return muted(key), h("div.wb-passages", shown)


class Samples:
    """A run's texts, all from one seed, so that only its training makes them differ."""

    def __init__(self, run: wb.Run) -> None:
        self.run = run
        self._by_step: dict[int, Node] = {}

    def up_to(self, at: wb.Checkpoint | None) -> Child:
        """The text at that moment, after some earlier ones."""
        copy = self.run.inspect(at)
        self._by_step[copy.step] = _sample(copy)
        earlier = [c for c in self.run.checkpoints if c.step < copy.step]
        if sum(step <= copy.step for step in self._by_step) < _MOST_SAMPLES:
            for checkpoint in _spread(earlier, _MOST_SAMPLES - 1):
                with contextlib.suppress(ValueError):  # it has just been pruned, or had diverged
                    if checkpoint.step not in self._by_step:
                        self._by_step[checkpoint.step] = _sample(self.run.inspect(checkpoint))
        steps = _spread(sorted(s for s in self._by_step if s <= copy.step), _MOST_SAMPLES)
        how = f"Each is drawn with the seed {_SEED}, at a temperature of {_TEMPERATURE}."
        shown = h("div.wb-passages", map(self._by_step.get, steps))
        return title(f"What {self.run.name} writes"), muted(how), shown


def _spread(items: list[Any], count: int) -> list[Any]:
    """The first, the last, and some between."""
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[place] for place in places]


def _sample(copy: Any) -> Node:
    text = copy.generate("", _LENGTH, _TEMPERATURE, _SEED)
    return h("figure", h("figcaption", f"Epoch {words.epoch(copy.epoch)}"), texts.passage(text))


def _surprises(found: Any, rows: Any) -> np.ndarray:
    chances = np.take_along_axis(found.predictions[rows], found.labels[rows][..., None], axis=-1)
    return np.asarray(-np.log(np.maximum(chances[..., 0], 1e-12, dtype=np.float64)))


def _passage(found: Any, row: int) -> Node:
    def marked(label: int, answer: int, surprise: float) -> Node:
        own, guess = found.classes[label], texts.character(found.classes[answer])
        strength = 70 * min(1, np.nan_to_num(surprise) / _FULL_SURPRISE) ** 2
        return h(
            "span",
            "↵\n" if own == "\n" else own,
            title=f"{texts.character(own)}: {math.exp(-surprise):.2%}. The likeliest was {guess}.",
            style=f"--wb-surprise: {strength:.0f}%",
        )

    first = samples.main_input(found.split, [row])[0, 0]
    own = found.labels[row, :_MOST_CHARACTERS], found.answers[row], _surprises(found, row)
    caption = f"Passage {row}: loss {words.number(float(found.losses[row]), 3)}"
    return h(
        "figure", h("figcaption", caption), texts.passage(found.classes[first], map(marked, *own))
    )

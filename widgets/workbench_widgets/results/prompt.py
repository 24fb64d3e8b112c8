"""A text for a language model to go on from."""

from typing import NamedTuple

import workbench as wb
from workbench_widgets.core.parsing import number_in
from workbench_widgets.markup import texts
from workbench_widgets.markup.elements import muted
from workbench_widgets.markup.nodes import Child, h
from workbench_widgets.results.answers import probabilities

PROMPT = "Prompt"
USUAL = {"Length": "200", "Temperature": "0.8", "Seed": ""}
HELP = {
    "Length": "How many characters to write.",
    "Temperature": "Below 1 favours the likely characters, and 0 always takes the likeliest.",
    "Seed": "The same seed gives the same text. Without one, each press gives another.",
}

_LONGEST = 2000  # as it cannot be cancelled


class Prompt(NamedTuple):
    """All as it was typed."""

    text: str
    length: str
    temperature: str
    seed: str

    def continued(self, run: wb.Run, at: wb.Checkpoint | None) -> Child:
        length, seed = _whole(self.length, "Length"), _whole(self.seed, "Seed")
        if length > _LONGEST:
            raise ValueError(f"“Length” can be {_LONGEST:,} at most. For more, call run.generate.")
        if (temperature := number_in(self.temperature)) is None or not temperature >= 0:
            raise ValueError(f"“Temperature” must be a number from 0, not {self.temperature!r}")
        written = run.generate(self.text, length, temperature, seed, at=at)[len(self.text) :]
        passage = h("figure", texts.passage(h("b", self.text), written))
        shown = h("div.wb-stack", h("div.wb-passages", passage), muted(f"Drawn with seed {seed}."))
        if not self.text:
            return shown
        chances = run.predict_table([self.text], at=at).iloc[0, -len(run.classes) :]
        names = list(map(texts.character, run.classes))
        return h("div.wb-beside", shown, probabilities("After the prompt", names, chances))


def _whole(typed: str, label: str) -> int:
    if not (digits := typed.replace(",", "").strip()).isdecimal():
        raise ValueError(f"“{label}” must be a whole number, not {typed!r}")
    return int(digits)

"""Continuing a text, one character at a time."""

from collections.abc import Callable

import numpy as np

from workbench.base.settings import Setting, check_range
from workbench.data.intake import Intake
from workbench.data.vocabulary import padded

MOST_CHARACTERS = 100_000


def generate(
    probabilities: Callable[[np.ndarray], np.ndarray],
    intake: Intake | None,
    prompt: str,
    length: int,
    temperature: float,
    top_k: int | None,
    seed: int | None,
) -> str:
    """`probabilities` gives, for each place in some windows, those of the next character."""
    if intake is None or (vocabulary := intake.text) is None or vocabulary.has_words:
        raise ValueError('Only a language model generates text; train one with task="language"')
    if not isinstance(prompt, str):
        raise TypeError(f"The prompt must be a text, not {type(prompt).__name__}")
    length, temperature = (
        Setting("length", int).parse(length),
        Setting("temperature", float).parse(temperature),
    )
    top_k = Setting("top_k", int, allows_none=True).parse(top_k)
    check_range("length", length, at_least=0, at_most=MOST_CHARACTERS)
    check_range("temperature", temperature, at_least=0)
    check_range("top_k", top_k, at_least=1)
    check_range("seed", seed, at_least=0)
    # Without a prompt it starts as after a line break, or else after whatever comes first.
    start = prompt or ("\n" if "\n" in vocabulary.tokens else vocabulary.tokens[0])
    numbers, (context,) = vocabulary.encode(start).tolist(), intake.shape
    generator, given = np.random.default_rng(seed), len(numbers)
    for _ in range(length):
        window = np.array(numbers[-context:])
        chances = probabilities(padded([window], context))[0, len(window) - 1]
        numbers.append(_drawn(chances.astype(np.float64), temperature, top_k, generator))
    return prompt + vocabulary.decode(numbers[given:])


def _drawn(
    chances: np.ndarray, temperature: float, top_k: int | None, generator: np.random.Generator
) -> int:
    if not np.isfinite(chances).all():
        raise ValueError("The network gives NaN or infinity, so it has diverged")
    likeliest = np.argsort(-chances, kind="stable")[: top_k if temperature else 1]
    weights = (chances[likeliest] / chances.max()) ** (1 / (temperature or 1))
    return int(generator.choice(likeliest, p=weights / weights.sum()))

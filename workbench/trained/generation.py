"""Continuing a text, one character at a time."""

from collections.abc import Callable

import numpy as np

from workbench.base.notes import warn
from workbench.base.settings import Setting, check_range
from workbench.data.intake import Intake
from workbench.data.vocabulary import padded

MOST_CHARACTERS = 100_000
SEES_AHEAD = (
    "The network's answer at one position depends on later characters, so it can copy what it "
    "should predict, and its scores mean nothing. Make its attention causal, and its recurrent "
    "layers one-directional."
)

_ROUNDING = 1e-5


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
    if sees_ahead(probabilities, intake):
        warn(SEES_AHEAD)
    # Without a prompt it starts as after a line break, or else after whatever comes first.
    start = prompt or ("\n" if "\n" in vocabulary.tokens else vocabulary.tokens[0])
    numbers, (context,) = vocabulary.encode(start).tolist(), intake.shape
    generator, given = np.random.default_rng(seed), len(numbers)
    for _ in range(length):
        window = np.array(numbers[-context:])
        chances = probabilities(padded([window], context))[0, len(window) - 1]
        numbers.append(_drawn(chances.astype(np.float64), temperature, top_k, generator))
    return prompt + vocabulary.decode(numbers[given:])


def sees_ahead(probabilities: Callable[[np.ndarray], np.ndarray], intake: Intake) -> bool:
    """Whether changing the second half of a window changes the answers for the first."""
    count, (context,) = len(intake.text or ()), intake.shape
    window = np.arange(context, dtype=np.int32)[None] % count
    changed = np.where(np.arange(context) < context // 2, window, (window + 1) % count)
    first, second = (probabilities(own)[0, : context // 2] for own in (window, changed))
    return bool((abs(first - second) > _ROUNDING).any())


def _drawn(
    chances: np.ndarray, temperature: float, top_k: int | None, generator: np.random.Generator
) -> int:
    if not np.isfinite(chances).all():
        raise ValueError("The network gives NaN or infinity, so it has diverged")
    likeliest = np.argsort(-chances, kind="stable")[: top_k if temperature else 1]
    weights = (chances[likeliest] / chances.max()) ** (1 / (temperature or 1))
    return int(generator.choice(likeliest, p=weights / weights.sum()))

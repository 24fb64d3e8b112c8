"""One long text, cut into windows in which each character's label is the next one."""

from typing import Any

import numpy as np

from workbench.data.dataset import Dataset, Split, Wording
from workbench.data.vocabulary import Vocabulary, of_characters

USUAL_CONTEXT = 64


class Corpus(Split):
    """As a `Split` it holds the windows that start with the text. Training shifts them."""

    _is_fixed = False

    def __init__(self, numbers: np.ndarray, vocabulary: Vocabulary, context: int) -> None:
        end = (len(numbers) - 1) // context * context
        if end < 1:
            raise ValueError(
                f"A text of {len(numbers):,} characters is too short for a context of {context:,}"
            )
        labels = numbers[1 : end + 1].astype(np.uint8 if len(vocabulary) <= 256 else np.int64)
        super().__init__(numbers[:end].reshape(-1, context), labels.reshape(-1, context))
        self._numbers, self._vocabulary, self._context = numbers, vocabulary, context
        self._told(Wording(vocabulary))

    def _anew(self, vocabulary: Vocabulary | None, context: int | None) -> "Corpus":
        """The same text, in other numbers or other windows."""
        numbers, own = self._numbers, self._vocabulary
        if vocabulary not in (None, own):
            numbers = (vocabulary or own).encode(own.decode(numbers))
        return Corpus(numbers, vocabulary or own, context or self._context)

    def _parted(self, holdout: Any) -> tuple[Split, Split]:
        """The end validates, so that no window has text of both splits."""
        cut = int(len(self._numbers) * (1 - holdout.fraction))
        train, val = self._numbers[:cut], self._numbers[cut:]
        if (shorter := min(len(train), len(val))) <= self._context:
            raise ValueError(
                f"Holding out {holdout.fraction:g} of {len(self._numbers):,} characters leaves "
                f"{shorter:,} in one part, too few for a context of {self._context:,}. Give more "
                "text, a shorter context, or val=0"
            )
        vocabulary, context = self._vocabulary, self._context
        return Corpus(train, vocabulary, context), Corpus(val, vocabulary, context)

    def _draw(
        self, rows: np.ndarray, for_batch: np.random.Generator, for_epoch: np.random.Generator
    ) -> tuple[Split, np.ndarray]:
        starts = rows * self._context + for_epoch.integers(self._context)
        starts = starts.clip(max=len(self._numbers) - self._context - 1)
        windows = self._numbers[starts[:, None] + np.arange(self._context + 1)]
        labels = windows[:, 1:].astype(self.labels.dtype)
        return Split(windows[:, :-1], labels), np.arange(len(rows))


def as_corpus(name: str, text: str, context: int | None = None) -> Dataset:
    if not text:
        raise ValueError(f"{name} holds no text")
    vocabulary = of_characters(text)
    corpus = Corpus(vocabulary.encode(text), vocabulary, context or USUAL_CONTEXT)
    return Dataset(name, corpus, None, list(vocabulary.tokens), _task="language")

"""Texts as the numbers of their characters or words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

PADDING, UNKNOWN = "", "<?>"  # no text gives these words
MOST_WORDS = 20_000

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese, where each sign counts as a word
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # within words
_WORD = re.compile(rf"(?:[^\W{_UNSPACED}]|[{_MARKS}])+(?:'[^\W{_UNSPACED}]+)*|\S")
_ENOUGH_WORDS = 1000  # to do without those that occur once


@dataclass(frozen=True)
class Vocabulary:
    """A token's number is its place in `tokens`. They are characters, unless it `has_words`.

    Among words, 0 pads a short text and 1 stands for any that is not known.
    """

    tokens: tuple[str, ...]
    has_words: bool = False

    def encode(self, text: str) -> np.ndarray:
        """The numbers of the tokens of `text`. An unknown character raises ValueError."""
        if self.has_words:
            return np.array([self._numbers.get(word, 1) for word in words_in(text)], np.int32)
        text = tidy(text)
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        known = np.array(list(map(ord, self.tokens)), np.uint32)
        numbers = np.searchsorted(known, codes).clip(max=len(known) - 1).astype(np.int32)
        if (is_unknown := known[numbers] != codes).any():
            place, shown = int(is_unknown.argmax()), "".join(self.tokens[:200])
            raise ValueError(
                f"The model never saw the character {text[place]!r} (U+{codes[place]:04X}), in "
                f"{text[max(0, place - 20) : place + 20]!r}. It knows {shown!r}"
            )
        return numbers

    def decode(self, numbers: Any) -> str:
        """The text that those `numbers` stand for. Words get spaces between them."""
        tokens = (self.tokens[int(number)] for number in numbers)
        return " ".join(filter(None, tokens)) if self.has_words else "".join(tokens)

    def __len__(self) -> int:
        return len(self.tokens)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} {'words' if self.has_words else 'characters'}>"

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.tokens)}


def of_characters(text: str) -> Vocabulary:
    return Vocabulary(tuple(sorted(set(tidy(text)))))


def of_words(texts: Iterable[str]) -> Vocabulary:
    """The commonest. Leaving out the rarest lets a network learn what to make of unknown ones."""
    counts = Counter(word for text in texts for word in words_in(text))
    ranked = sorted(counts, key=lambda word: (-counts[word], word))[:MOST_WORDS]
    kept = (word for rank, word in enumerate(ranked) if rank < _ENOUGH_WORDS or counts[word] > 1)
    return Vocabulary((PADDING, UNKNOWN, *kept), has_words=True)


def from_dict(values: Mapping[str, Any]) -> Vocabulary:
    tokens, has_words = tuple(values["tokens"]), bool(values["has_words"])
    are_texts = bool(tokens) and all(isinstance(token, str) for token in tokens)
    if not are_texts or not (has_words or tokens == tuple(sorted(set("".join(tokens))))):
        raise ValueError("its vocabulary is no list of words, or of characters in order")
    return Vocabulary(tokens, has_words)


def padded(rows: Sequence[np.ndarray], length: int) -> np.ndarray:
    """Each row's first numbers, and zeros after a short one's."""
    numbers = np.zeros((len(rows), length), np.int32)
    for padded_row, row in zip(numbers, rows, strict=True):
        padded_row[: len(row)] = row[:length]
    return numbers


def words_in(text: str) -> list[str]:
    """In lower case. A punctuation mark counts as a word, and so does an empty text."""
    return _WORD.findall(tidy(text).casefold().replace("’", "'")) or [UNKNOWN]


def tidy(text: str) -> str:
    """The same text, whichever system saved it."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))

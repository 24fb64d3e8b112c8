"""Sentences as numbers, in batches of like length."""

import bisect
import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from workbench.backend.randomness import shared_generator
from workbench.base.notes import warn
from workbench.data.iterators.protocol import DataBatch, DataDesc, DataIter
from workbench.eager.creation import array

__all__ = ["BucketSentenceIter", "encode_sentences"]


def encode_sentences(
    sentences: Iterable[Iterable[Hashable]],
    vocab: dict[Any, int] | None = None,
    invalid_label: int = -1,
    invalid_key: Hashable = "\n",
    start_label: int = 0,
    unknown_token: Hashable = None,
) -> tuple[list[list[int]], dict[Any, int]]:
    """The sentences with a number for each word, and the vocabulary that has those numbers.

    Args:
        sentences: Lists of words.
        vocab: The numbers to use. By default, each new word gets the next one.
        invalid_label: The number that pads a sentence.
        invalid_key: The word that stands for it in a new vocabulary.
        start_label: The first number to give.
        unknown_token: What stands for words that `vocab` lacks. It is added if need be.

    Examples:
        >>> wb.rnn.encode_sentences([["to", "be"], ["be"]], invalid_key="", invalid_label=0)
        ([[1, 2], [2]], {'': 0, 'to': 1, 'be': 2})
    """
    numbers = {invalid_key: invalid_label} if vocab is None else vocab
    taken = {invalid_label, *numbers.values()}
    free = (number for number in itertools.count(start_label) if number not in taken)

    def number_of(word: Hashable) -> int:
        if word not in numbers and vocab is not None:
            if unknown_token is None:
                raise ValueError(f"The vocabulary has no {word!r}; give an unknown_token for it")
            word = unknown_token
        if word not in numbers:
            numbers[word] = next(free)
        return numbers[word]

    return [list(map(number_of, sentence)) for sentence in sentences], numbers


class BucketSentenceIter(DataIter):
    """Shuffled batches for a language model, in which each word's label is the next word.

    A sentence is padded to the shortest bucket that holds it, and a batch comes from one bucket.
    Sentences that fill no whole batch sit out that epoch.

    Args:
        sentences: Lists of numbers, as from `encode_sentences`.
        batch_size: The sentences in a batch.
        buckets: The lengths. By default, those of which there are enough sentences for a batch.
        invalid_label: The number that pads.
        data_name: The name of the input.
        label_name: The name of the label.
        dtype: That of the arrays.
        layout: "NT" has the batch first, and "TN" the time.
    """

    def __init__(
        self,
        sentences: Sequence[Sequence[int]],
        batch_size: int,
        buckets: Sequence[int] | None = None,
        invalid_label: int = -1,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        layout: str = "NT",
    ) -> None:
        super().__init__(batch_size)
        if layout not in ("NT", "TN"):
            raise ValueError(f"layout must be 'NT' or 'TN', not {layout!r}")
        self.invalid_label, self.layout, self.dtype = invalid_label, layout, dtype
        self.data_name, self.label_name = data_name, label_name
        common = (
            n for n, count in Counter(map(len, sentences)).items() if n and count >= batch_size
        )
        lengths, members = sorted(buckets or common), dict[int, list[Sequence[int]]]()
        for sentence in sentences:
            if (place := bisect.bisect_left(lengths, len(sentence))) < len(lengths):
                members.setdefault(lengths[place], []).append(sentence)
        if not members:
            raise ValueError(f"No sentence fits into the buckets {lengths}; give longer buckets")
        if lost := len(sentences) - sum(map(len, members.values())):
            warn(f"Left out {lost:,} sentences that are longer than the last bucket, {lengths[-1]}")
        self.buckets = sorted(members)
        self.default_bucket_key = self.buckets[-1]
        self._padded = {length: self._pad(members[length], length + 1) for length in self.buckets}
        self.reset()

    @property
    def provide_data(self) -> list[DataDesc]:
        """The input of a batch from the longest bucket."""
        return self._described(self.data_name, self.default_bucket_key)

    @property
    def provide_label(self) -> list[DataDesc]:
        """Its label."""
        return self._described(self.label_name, self.default_bucket_key)

    def reset(self) -> None:
        generator, batches = shared_generator(), list[tuple[int, np.ndarray]]()
        for length, padded in self._padded.items():
            order = generator.permutation(len(padded))[len(padded) % self.batch_size :]
            batches += [(length, rows) for rows in order.reshape(-1, self.batch_size)]
        self._waiting = [batches[place] for place in generator.permutation(len(batches))]

    def next(self) -> DataBatch:
        if not self._waiting:
            raise StopIteration
        length, rows = self._waiting.pop()
        words = self._padded[length][rows]
        data, label = (
            [array(part if self.layout == "NT" else part.T, dtype=self.dtype)]
            for part in (words[:, :-1], words[:, 1:])
        )
        descs = (self._described(name, length) for name in (self.data_name, self.label_name))
        return DataBatch(data, label, 0, None, length, *descs)

    def _pad(self, sentences: Sequence[Sequence[int]], length: int) -> np.ndarray:
        padded = np.full((len(sentences), length), self.invalid_label, self.dtype)
        for row, sentence in zip(padded, sentences, strict=True):
            row[: len(sentence)] = sentence
        return padded

    def _described(self, name: str, length: int) -> list[DataDesc]:
        shape = (self.batch_size, length) if self.layout == "NT" else (length, self.batch_size)
        return [DataDesc(name, shape, self.dtype, self.layout)]

"""A column of free text as features: a flag for each of its commonest words."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from workbench.data.columns import Column
from workbench.data.vocabulary import UNKNOWN, words_in
from workbench.formats.tables.cells import has_text
from workbench.formats.tables.table import Table

MOST_WORDS = 1000

_ROWS_LOOKED_AT = 500
_FEWEST_WORDS_IN_PROSE, _FEWEST_SHARED_WORDS = 2.5, 5


def holds_prose(table: Table, name: str) -> bool:
    """Whether its cells have several words each, some of which recur. IDs and codes do not."""
    if not has_text(table.columns[name]):
        return False
    rows = np.linspace(0, len(table) - 1, min(len(table), _ROWS_LOOKED_AT)).astype(np.int64)
    texts = [text for text in table.take(rows).texts(name) if text.strip()]
    lengths = [sum(map(str.isalpha, words_in(text))) for text in texts]
    is_wordy = sum(lengths) >= _FEWEST_WORDS_IN_PROSE * len(texts)
    return is_wordy and len(commonest_words(texts)) >= _FEWEST_SHARED_WORDS


def commonest_words(texts: Iterable[str]) -> list[str]:
    """Those that the most texts have. One that only a single text has could teach nothing."""
    counts = Counter(word for text in texts for word in set(words_in(text)) - {UNKNOWN})
    shared = (word for word, count in counts.items() if count > 1)
    return sorted(shared, key=lambda word: (-counts[word], word))[:MOST_WORDS]


def learn_words(table: Table, name: str, rows: np.ndarray) -> Column:
    """From those training `rows`."""
    if not (words := commonest_words(table.take(rows).texts(name))):
        raise ValueError(f"no two training rows share a word in {name!r}, so drop that column")
    return Column(name, "text", categories=words)


def fill_words(features: np.ndarray, table: Table, column: Column) -> Iterator[str]:
    places = {word: place for place, word in enumerate(column.categories)}
    for row, text in zip(features, table.texts(column.name), strict=True):
        row[[places[word] for word in words_in(text) if word in places]] = 1
    if len(features) and not features.any():
        yield f"No text in {column.name!r} has any of its {len(places):,} known words."

"""One long text to continue, or many to classify."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.base.notes import Caution
from workbench.data.corpus import Corpus, as_corpus
from workbench.data.dataset import Dataset, Split, Wording
from workbench.data.forms.text_files import SUFFIXES, holds_text_files, read_texts, text_files
from workbench.data.options import Options
from workbench.data.preprocess.alignment import aligned, indexed
from workbench.data.preprocess.arrays import labelled
from workbench.data.preprocess.holdout import Holdout, parted
from workbench.data.preprocess.spellings import spelling_doubts
from workbench.data.sources.opening import Tabular, existing_path, is_path, open_source
from workbench.data.sources.photos.class_folders import by_folders
from workbench.data.sources.photos.folders import numbered_classes
from workbench.data.sources.public import DATASETS
from workbench.data.vocabulary import Vocabulary, of_words, padded

_LONGEST_USUAL, _SHARE_KEPT_WHOLE = 256, 0.95
_GAPS = "None", "nan", "<NA>"


def open_corpus(source: Any, options: Options) -> Dataset:
    context = options.like.shape[0] if options.like else options.context
    if is_path(source):
        path = existing_path(source)
        texts, doubts = read_texts(list(text_files(path).values()), options.dialect.encoding)
        return replace(as_corpus(path.name, "\n".join(texts), context), notes=tuple(doubts))
    if isinstance(source, str) and source not in DATASETS:
        return as_corpus("text", source, context)
    if (lines := as_texts(source)) is not None and not isinstance(source, str):
        return as_corpus("text", "\n".join(lines), context)
    data = open_source(source, options)
    if isinstance(data, Tabular) or not isinstance(data.train, Corpus):
        raise ValueError(f"A language model needs a text, its file or a folder, not {data.name}")
    return data


def open_texts(source: Any, options: Options) -> Dataset | Tabular:
    """Its samples have no numbers until `in_numbers` gives them those."""
    if is_path(source) and holds_text_files(path := existing_path(source)):
        return _from_folders(path, options)
    if isinstance(source, tuple | list) and len(source) == 2 and (texts := as_texts(source[0])):
        y, notes = aligned(source[1], indexed(source[0]), "the labels")
        data = labelled("texts", y, regression=False, notes=notes)
        if len(texts) != len(data.train):
            raise ValueError(f"There are {len(texts):,} texts but {len(data.train):,} labels")
        return replace(data, train=_with_texts(data.train, texts), _task=options.task)
    if not isinstance(table := open_source(source, options), Tabular):
        raise ValueError(
            f"{table.name} has no texts. Give a table, (texts, labels), or a folder for each class"
        )
    return replace(table, reader=_from_table)


def in_numbers(data: Dataset, vocabulary: Vocabulary | None, context: int | None) -> Dataset:
    """Any texts as `context` numbers each. By default they keep what they have, or else the
    training texts decide."""
    if isinstance(data.train, Corpus):
        if vocabulary and vocabulary.has_words:
            raise ValueError("The model knows words, but a language model needs characters")
        classes = list((vocabulary or data.train._vocabulary).tokens)
        return replace(data, classes=classes)._each(
            lambda split: split._anew(vocabulary, context) if isinstance(split, Corpus) else split
        )
    if "text" not in data.train._details:
        if context or vocabulary not in (None, data.vocabulary):
            subject = "context is" if vocabulary is None else "The model is"
            raise ValueError(f"{subject} for texts, but {data.name} was not loaded as those")
        return data
    if vocabulary and not vocabulary.has_words:
        raise ValueError("The model knows characters, but texts are classified by their words")
    words = vocabulary or data.vocabulary or of_words(data.train._details["text"])
    rows = {s: list(map(words.encode, s._details["text"])) for s in data._splits}
    lengths = np.array(list(map(len, rows[data.train])))
    usual = min(_LONGEST_USUAL, int(np.quantile(lengths, _SHARE_KEPT_WHOLE, method="higher")))
    length, notes = context or (data.shape[0] if data.vocabulary else usual), []
    if data.vocabulary is None and vocabulary is None:
        notes.append(f"The vocabulary has {len(words) - 2:,} words.")
        if cut := np.count_nonzero(lengths > length):
            notes.append(f"{cut:,} training texts are cut after {length:,} words; see context.")
    data = data._each(lambda s: s._with(padded(rows[s], length))._told(Wording(words)))
    return replace(data, notes=(*data.notes, *notes))


def is_prose(source: Any) -> bool:
    """Whether it is a text, or the name of a file of one."""
    if is_path(source):
        return str(source).lower().endswith(SUFFIXES)
    return isinstance(source, str) and source not in DATASETS


def as_texts(values: Any) -> list[str] | None:
    """Those of a list, an array or a Series of texts, among which a gap is an empty one."""
    if isinstance(values, str):
        return [values]
    is_column = isinstance(values, list | tuple) or getattr(values, "ndim", 0) == 1
    if not is_column or not any(isinstance(value, str) for value in values):
        return None
    return [v if isinstance(v, str) else "" if str(v) in _GAPS else str(v) for v in values]


def _from_folders(root: Path, options: Options) -> Dataset:
    found = by_folders(text_files(root), options.dialect.as_is, "texts")
    if not found.files:
        raise ValueError(f"{root} has texts, but not in one folder for each class")
    classes, labels = numbered_classes(found)
    texts, doubts = read_texts(found.files, options.dialect.encoding)
    names, is_held = np.array([file.name for file in found.files], object), np.array(found.is_held)
    split = _with_texts(Split(np.empty((len(texts), 0)), labels), texts)._told(
        Wording(), name=names
    )
    train, val, notes = split._take(~is_held), split._take(is_held), (*found.notes, *doubts)
    return Dataset(root.name, train, val or None, classes, notes, _task=options.task)


def _from_table(name: str, table: Any, options: Options, holdout: Holdout | None) -> Dataset:
    from workbench.data.tables.loading import held_out, weights_in
    from workbench.data.tables.target import labelled_rows, read_labels, type_of_labels

    text, label = _columns(table, options)
    values, notes = labelled_rows(table, label)
    is_guessed = options.table.label is None and not options.like
    classes, y = read_labels(values, label, None if is_guessed else False)
    if is_guessed and len(classes) < 2:
        raise ValueError(
            f"{label!r} has no classes to tell apart, so say which column is the label"
        )
    notes += spelling_doubts(repr(label), classes)
    weight = None if options.table.weight is None else table.name_of(options.table.weight)
    cells = values.table, np.arange(len(y))
    split = Split(np.empty((len(y), 0)), y, cells, weights_in(values, weight))
    split = _with_texts(split, values.table.texts(text))
    train, val, test = parted(split, held_out(values, y, options.table, holdout))
    uses = dict.fromkeys(table.columns, "left out") | {weight or label: "weight"}
    uses |= {text: "text", label: "label"}
    notes.append(
        f"The text is {text!r}, and the label is {label!r}, with {len(classes):,} classes."
    )
    chosen = set(map(table.name_of, options.table.columns()))
    unused = [repr(n) for n, use in uses.items() if use == "left out" and n not in chosen]
    if unused and not options.like:
        notes.append(
            Caution(f"Left out the columns {', '.join(unused[:30])}: only the text counts.")
        )
    kind = type_of_labels(table, label, classes)
    return Dataset(
        name,
        train,
        val,
        classes,
        tuple(notes),
        uses,
        _label_type=kind,
        _task=options.task,
        test=test,
    )


def _columns(table: Any, options: Options) -> tuple[str, str]:
    """The text is the column with the most words."""
    from workbench.data.tables.target import usual_label

    chosen = options.table
    if options.like and len(known := options.like.text_columns) == 2 and table.find(known[0]):
        return table.name_of(known[0]), table.name_of(chosen.label or known[1])
    taken = set(map(table.name_of, chosen.columns()))
    some = table.take(np.arange(min(len(table), 1000)))

    def size(name: str) -> tuple[int, int]:
        texts = some.texts(name)
        return sum(len(t.split()) for t in set(texts) if any(map(str.isalpha, t))), len(set(texts))

    free = [name for name in table.columns if name not in taken]
    if not free or not size(text := max(free, key=size))[0]:
        raise ValueError("it has no column of texts")
    if chosen.label is not None:
        return text, table.name_of(chosen.label)
    if not (others := {name: table.columns[name] for name in free if name != text}):
        raise ValueError(f"it has only the column {text[:80]!r}, but needs a label beside that")
    return text, usual_label(replace(table, columns=others))


def _with_texts(split: Split, texts: Sequence[str]) -> Split:
    return split._told(Wording(), text=np.array(texts, object))

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.notes import load, told
from support.tasks import PROSE, Bag, reviews
from workbench.data.forms import text_files
from workbench.data.vocabulary import words_in

TEXTS, LABELS = reviews()
FRAME = pd.DataFrame({"mood": LABELS, "review": TEXTS})
ALPHABET = "abcdefgh\n" * 100


def language(source, **options):
    return load(source, task="language", **{"context": 8} | options)[0]


@pytest.fixture
def speller():
    data = language(ALPHABET, val=0.1)
    return wb.Run(Bag(data, each=True), data, lr=0.05, batch_size=8, epochs=5).fit()


def test_the_end_validates_and_each_label_is_the_next_character():
    data = language(PROSE, val=0.25)
    decode, cut = data.vocabulary.decode, len(PROSE) * 3 // 4
    assert data.classes == sorted(set(PROSE))
    for split, text in ((data.train, PROSE[:cut]), (data.val, PROSE[cut:])):
        x, y = (decode(array.ravel()) for array in split.arrays())
        assert (x, y) == (text[: len(x)], text[1 : len(x) + 1])
        assert len(text) - len(x) <= 8


def test_each_epoch_covers_the_text_from_a_fresh_offset():
    seen = []

    class Seen(wb.metric.EvalMetric):
        def __init__(self):
            super().__init__("seen")

        def update(self, labels, preds):
            seen.extend(labels[0].asnumpy().astype(int).tolist())

    wb.metric.register(Seen)
    data = language("".join(map(chr, range(0x4E00, 0x4E00 + 401))))
    run, firsts = wb.Run(Bag(data, each=True), data, metrics="seen", batch_size=7), set()
    for epochs in range(1, 6):
        seen.clear()
        run.fit(epochs)
        assert sorted(set(seen)) == list(range(min(seen), 401))
        firsts.add(min(seen))
    assert len(firsts) > 2
    assert firsts <= set(range(1, 9))


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("cp1252", "\r")]
)
def test_a_file_reads_alike_however_it_was_saved(encoding, newline):
    text = "Où est passé le café crème? Il était là, près de la fenêtre.\n" * 20
    Path("cafe.txt").write_text(text, encoding, newline=newline)
    assert language("cafe.txt").train._fingerprint == language(text).train._fingerprint


def test_generating(speller):
    assert speller.history[-1]["val_perplexity"] < 1.1
    assert speller.baseline == pytest.approx(9, abs=0.01)
    assert speller.generate("abc", 20, temperature=0) == ALPHABET[:23]
    assert speller.generate(ALPHABET[:30], 5, temperature=9, top_k=1) == ALPHABET[:35]
    assert speller.generate(length=3, temperature=0) == "abc"
    wild = [speller.generate("a", 40, 5.0, seed) for seed in (0, 0, 1)]
    assert wild[0] == wild[1] != wild[2]
    assert wb.model.load(speller.pack("net", "onnx")).generate("a", 40, 5.0, 0) == wild[0]
    assert speller.generate("abc", 20, 0, at=1) == speller.inspect(1).generate("abc", 20, 0)


def test_a_prompt_gives_the_next_character(speller):
    assert speller.predict(["a", ALPHABET[:22]]).shape == (2, 9)
    assert list(speller.predict_table(["a", ALPHABET[:22]])["label"]) == ["b", "e"]


def test_other_text_gets_the_numbers_of_the_model(speller):
    other = "cdefgh\n" * 30
    wanted = speller.evaluate(other)
    assert wanted["accuracy"] == pytest.approx(6 / 7, abs=0.01)
    assert speller.evaluate(language(other, context=5).train) == wanted
    tuned = wb.Run(speller.pack("net", "safetensors"), language(other))
    assert tuned.evaluate(other) == wanted


def test_faults_of_language_are_named(speller, monkeypatch):
    for use in (speller.generate, speller.predict, speller.evaluate):
        with pytest.raises(ValueError, match=r"never saw the character 'é' \(U\+00E9\)"):
            use("abcé" * 70)
    with pytest.raises(ValueError, match="temperature must be"):
        speller.generate("a", temperature=-1)
    with pytest.raises(ValueError, match="too few for a context of 100"):
        language(ALPHABET, context=100, val=0.1)
    with pytest.raises(ValueError, match=r"at each of 8 places.*flatten=False"):
        wb.Run("mlp", speller.data)
    with pytest.raises(ValueError, match="Only a language model"):
        wb.Run("mlp", "moons").generate("a")
    with pytest.raises(ValueError, match="context is for texts"):
        wb.datasets.load("moons", context=8)
    monkeypatch.setattr(text_files, "MOST_BYTES", 100)
    Path("long.txt").write_text(ALPHABET, encoding="utf-8")
    with pytest.raises(ValueError, match="past the limit of 100 bytes"):
        language("long.txt")


def test_a_network_that_sees_ahead_is_found_out(speller):
    class Cheat(Bag):
        def hybrid_forward(self, F, x):
            ahead = F.concat(x.slice_axis(1, 1, None), x.slice_axis(1, 0, 1), dim=1)
            return super().hybrid_forward(F, ahead)

    cheat = wb.Run(Cheat(speller.data, each=True), speller.data, lr=0.05, batch_size=8).fit()
    assert [hint.kind for hint in cheat.hints()] == ["sees ahead"]
    assert "depends on later characters" in told(cheat.generate, "a", 1)[1]
    assert "sees ahead" not in [hint.kind for hint in speller.hints()]
    assert told(speller.generate, "a", 1)[1] == ""


def test_the_bundled_plays():
    data = wb.datasets.load("shakespeare", context=1)
    assert (len(data.train), len(data.val), len(data.classes)) == (1_003_853, 111_539, 65)


def in_folders():
    for number, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True)):
        Path("reviews", label).mkdir(parents=True, exist_ok=True)
        Path("reviews", label, f"{number}.TXT").write_text(text.upper(), "utf-16")
    return "reviews"


SOURCES = {
    "series": lambda: (FRAME["review"], FRAME["mood"]),
    "frame": lambda: FRAME,
    "file": lambda: FRAME.iloc[:, ::-1].to_csv("r.csv", sep=";", index=False) or "r.csv",
    "folders": in_folders,
}


@pytest.mark.parametrize("kind", SOURCES)
def test_texts_are_classified_from_every_source(kind):
    source = SOURCES[kind]()
    data, said = load(source, task="text", context=6)
    rows = zip(*data.train.arrays(), strict=True)
    found = [(data.vocabulary.decode(x), data.classes[y]) for x, y in rows]
    assert (sorted(found), said) == (sorted(zip(TEXTS, LABELS, strict=True)), "")
    run = wb.Run(Bag(data), data, lr=0.05).fit()
    assert run.evaluate(source)["accuracy"] == 1
    given = source[0] if kind == "series" else Path(source) if kind == "folders" else source
    assert sorted(run.predict_table(given)["label"]) == sorted(LABELS)
    assert list(run.predict_table(["Lovely, really.", "so dull"])["label"]) == ["sweet", "sour"]
    assert run.predict("awful").shape == (1, 2)
    assert run.inspect().mistakes().worst(1)["text"].iloc[0].lower() in TEXTS
    assert wb.Run.open(run.dir, data=source).fit(11).state == "finished"


def test_only_training_texts_give_words():
    data = wb.datasets.load((TEXTS, LABELS), task="text", val=(["good zebra"], ["sweet"]))
    assert data.vocabulary.decode(data.val.arrays()[0][0]) == "good <?>"
    assert words_in("Don’t PANIC, Zoë! 猫だ नमस्ते") == [
        *("don't", "panic", ",", "zoë", "!", "猫", "だ", "नमस्ते")
    ]


def test_faults_of_texts_are_named():
    data = wb.datasets.load((TEXTS, LABELS), task="text")
    run = wb.Run(Bag(data), data)
    assert "knows no word of 1 texts, such as 'zebra'" in told(run.predict, ["zebra", "good"])[1]
    with pytest.raises(FileNotFoundError, match=r"lost\.csv"):
        run.predict("lost.csv")
    with pytest.raises(ValueError, match=r'fc0.*for quantities\. Use "lstm"'):
        wb.Run("mlp", data)
    with pytest.raises(ValueError, match='task="text"'):
        wb.datasets.load((TEXTS, LABELS))
    with pytest.raises(ValueError, match="120 texts but 2 labels"):
        wb.datasets.load((TEXTS, LABELS[:2]), task="text")
    with pytest.raises(ValueError, match="no column of texts"):
        wb.datasets.load({"a": np.arange(9), "label": np.arange(9) % 2}, task="text")
    assert "Left out the columns 'id'" in load(FRAME.assign(id=range(120)), task="text")[1]
    assert "'Sour' and 'sour' count" in load(FRAME.replace({"sweet": "Sour"}), task="text")[1]
    with pytest.raises(ValueError, match="'checked' has no classes to tell apart"):
        wb.datasets.load(FRAME.assign(checked="yes"), task="text")

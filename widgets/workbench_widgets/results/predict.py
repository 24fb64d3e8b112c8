"""Asking the network about a picture, a file, a typed row or one of its own samples."""

import math
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import workbench as wb
from workbench_widgets.core.tasks import Task
from workbench_widgets.core.view import Measurement, View, moment_of, outcome, source_of
from workbench_widgets.forms.fields import YES_OR_NO
from workbench_widgets.forms.reading import READING
from workbench_widgets.markup import labels, pictures, words
from workbench_widgets.markup.elements import (
    alert,
    bar,
    button,
    labelled,
    menu,
    muted,
    notes,
    row,
    table,
    text_box,
    title,
    upload,
)
from workbench_widgets.markup.nodes import Child, h
from workbench_widgets.markup.samples import pictured
from workbench_widgets.results.checkpoints import checkpoint_menu
from workbench_widgets.results.typed_sample import TypedSample

_MOST_FIELDS, _MOST_ROWS, _MOST_COLUMNS, _MOST_CLASSES = 60, 100, 12, 10
_NUMBERS, _SAMPLE, _USUAL = "Numbers", "Validation sample", "as in training"


class Question(NamedTuple):
    """`turn` is the stage's, so that no other run is asked it."""

    samples: Any
    turn: int
    number: int


class Predict(View):
    """Answers come after the run's own preprocessing. While it trains, they are those of its
    newest checkpoint, so that they can be named and downloaded."""

    path = ""
    _is_unfolded = False

    def set_up(self) -> None:
        self._typed: dict[str, str] = {}
        self._options: dict[str, Any] = {}
        self._question: Question | None = None
        self._answers = Measurement(self)

    def draw(self) -> Child:
        if (run := self.run) is None:
            return muted("Start a run, and then ask it about your own samples.")
        task = self._answer(run)
        path = text_box(
            "File to predict",
            self.path,
            self._take,
            placeholder="A table, a picture or a folder of them, then Enter",
            names=["file"],
        )
        uploads = (
            upload("Upload files", "to predict", self._take),
            upload("Upload folder", "to predict", self._take, True),
        )
        # A file has one picture, or one table's row, for each sample.
        takes_files = len(run.inputs) == 1 or set(run.inputs.values()) == {(1,)}
        call = ", ".join(f"{name!r}: …" for name in run.inputs)
        return (
            row(checkpoint_menu(self.workspace.stage)),
            row(h("div.wb-grow", path), uploads, names=["file"])
            if takes_files
            else muted(f"For samples of your own, call run.predict({{{call}}}) in a cell."),
            self._reading(run, task) if self.path and takes_files else self._fields(run),
            (outcome(task, "Predicting"), notes(task.cautions, are_cautions=True))
            if task
            else None,
        )

    def _take(self, path: str | Path) -> None:
        self.path = str(path).strip().strip('"')
        self._ask(self.path or None)

    def _ask(self, samples: Any) -> None:
        number = self._question.number + 1 if self._question else 0
        self._question = Question(samples, self.workspace.stage.turn, number)

    def _type(self, name: str, text: str) -> None:
        self._typed[name] = text
        self._ask(None)

    def _choose(self, name: str, value: Any) -> None:
        self._options = self._options | {name: None if value == "" else value}
        self._ask(self.path or None)

    def _reading(self, run: wb.Run, task: Task | None) -> Child:
        """Its fields unfold by themselves when the file could not be read."""
        is_table = Path(self.path).suffix.lower().endswith(("sv", "txt"))
        is_photos = pictures.is_picture(run.sample_shape) and not is_table
        self._is_unfolded |= bool(task and task.error)
        choices = READING | {"as_is": YES_OR_NO} if self._is_unfolded and not is_photos else {}
        unfold = partial(setattr, self, "_is_unfolded", True)
        buttons = row(
            button(
                "Predict the file", partial(self._ask, self.path), "Read it again", look="small"
            ),
            None if choices or is_photos else button("How it is written", unfold, look="small"),
            button("Put the file aside", partial(self._take, ""), look="small"),
        )
        return buttons, h(
            "div.wb-form.wb-across", (self._option(*pair) for pair in choices.items())
        )

    def _option(self, name: str, options: dict[Any, str] | None) -> Child:
        label, value = labels.label(f"data.{name}"), self._options.get(name)
        choose, tip = partial(self._choose, name), labels.help_for(f"data.{name}")
        if options is None:
            control = text_box(
                f"{label} to predict", value or "", choose, placeholder=_USUAL, title=tip
            )
        else:
            control = menu(
                f"{label} to predict", options | {None: _USUAL}, value, choose, title=tip
            )
        return labelled(label, control)

    def _fields(self, run: wb.Run) -> Child:
        def field(name: str, placeholder: str, categories: Any = ()) -> Child:
            text, keep = self._typed.get(name, ""), partial(self._type, name)
            options = {option: option for option in ("", *categories)}
            label = f"{name} to predict from"
            control = (
                menu(label, options, text, keep)
                if categories
                else text_box(label, text, keep, placeholder=placeholder)
            )
            return labelled(name, control, ".wb-wide" * (name == _NUMBERS))

        if 0 < len(run.columns) <= _MOST_FIELDS:
            fields = [
                field(c.name, f"a {c.kind}", c.categories if c.kind == "category" else ())
                for c in run.columns
            ]
        elif not run.columns:
            sizes = {title: math.prod(run.inputs[name]) for name, title in _typable(run).items()}
            fields = [field(_SAMPLE, "0")] + [
                field(title, f"{size:,}, such as: 0.5, -2" if size > 1 else "as in the sample")
                for title, size in sizes.items()
            ]
        else:
            return None
        if any(column.kind == "date" for column in run.columns):
            fields.append(self._option("day_first", YES_OR_NO))
        label = "Predict this one" if pictured(run.inputs) else "Predict this row"
        ask = button(label, partial(self._ask_typed, run), look="primary", data_submit=True)
        return h("div.wb-form.wb-across", fields, h("div.wb-field", ask), data_submits=True)

    def _ask_typed(self, run: wb.Run) -> None:
        if run.columns:
            self._ask({column.name: [self._typed.get(column.name, "")] for column in run.columns})
        else:
            texts = {name: self._typed.get(title, "") for name, title in _typable(run).items()}
            self._ask(TypedSample.read(self._typed.get(_SAMPLE, ""), texts))

    def _answer(self, run: wb.Run) -> Task | None:
        stage, question = self.workspace.stage, self._question
        if question is None or question.samples is None or question.turn != stage.turn:
            return None
        is_training = stage.is_running or stage.is_watching
        at = stage.picked or next(reversed(stage.checkpoints if is_training else ()), None)
        is_file = isinstance(question.samples, str)
        how = {"at": at} | {
            k: v
            for k, v in self._options.items()
            if v is not None and (is_file or k == "day_first")
        }
        how |= {"skip_damaged": True} if is_file else {}  # its row says so
        moment = at or moment_of(self.workspace)
        return self._answers.get(
            (question, stage.picked), moment, lambda: self._predict(run, question.samples, how)
        )

    def _predict(self, run: wb.Run, samples: Any, how: dict[str, Any]) -> Child:
        at, origin = how["at"], None
        if isinstance(samples, TypedSample):
            samples, origin = samples.completed(run)
        source = source_of(run, at.epoch if at else run.progress.epoch)
        answers = run.predict_table(samples, with_inputs=True, **how)
        save = None
        if isinstance(samples, str):
            name = f"{Path(samples).stem}-{run.dir.name}-predictions.csv"
            write = partial(
                self.download_text, name, partial(run.predict_csv, samples, **how), "utf-8-sig"
            )
            save = button(
                f"Download all {len(answers):,} rows" if len(answers) > 1 else "Download the row",
                write,
                names=["Download"],
            )
        shown = (
            _one_answer(run, answers, samples, at)
            if len(answers) == 1
            else _many_answers(run, answers)
        )
        return row(muted(f"Answered by {source}."), save), origin and muted(origin), shown


def _typable(run: wb.Run) -> dict[str, str]:
    """The inputs that are no pictures, each with the title of its field."""
    names = [name for name, shape in run.inputs.items() if not pictures.is_picture(shape)]
    return {name: name if len(run.inputs) > 1 else _NUMBERS for name in names[:_MOST_FIELDS]}


def _split(found: Any) -> tuple[Any, Any, list[str]]:
    """The inputs' own columns, the answers, and for each row why it has no answer, if so."""
    count = len(found.attrs["answers"])
    inputs, answers = found.iloc[:, :-count], found.iloc[:, -count:]
    if not str(answers.columns[-1]).endswith("problem"):
        return inputs, answers, [""] * len(found)
    return (
        inputs,
        answers.iloc[:, :-1],
        [p if isinstance(p, str) else "" for p in answers.iloc[:, -1]],
    )


def _one_answer(run: wb.Run, found: Any, samples: Any, at: wb.Checkpoint | None) -> Child:
    _, answers, (problem,) = _split(found)
    values = list(next(answers.itertuples(index=False)))
    if problem:
        return alert(problem)
    seen = None
    if main := pictured(run.inputs):
        maps = run.inspect(at).feature_maps(samples)
        image = maps[main if len(run.inputs) > 1 else next(iter(maps))].reshape(run.sample_shape)
        seen = pictures.picture(pictures.as_pixels(image), "What the network sees", (224, 224))
    if not run.classes:
        told = words.shortened(words.value(values[:_MOST_ROWS]), 200)
        return title(f"Prediction: {told}"), seen and h("div.wb-answer", seen)
    ranked = sorted(zip(values[1:], run.classes, strict=True), reverse=True)[:_MOST_CLASSES]
    rows = [(name, f"{p:.1%}", bar(p, "Probability")) for p, name in ranked]
    scores = table(("Class", "Probability", ""), rows)
    return title(f"Answer: {values[0]}"), h("div.wb-answer", seen, scores)


def _many_answers(run: wb.Run, found: Any) -> Child:
    """The answer comes first, or a wide table would push it out of sight."""
    inputs, answers, problems = _split(found[:_MOST_ROWS])
    inputs = inputs.iloc[:, :_MOST_COLUMNS]
    header = ["Answer", "Probability"] if run.classes else ["Prediction"]

    def line(given: Any, own: Any, problem: str) -> list[str]:
        if problem:
            answer = [problem, ""][: len(header)]
        elif run.classes:
            answer = [str(own[0]), f"{max(own[1:]):.1%}"]
        else:
            answer = [words.value(own)]
        return [*answer, *(words.shortened(str(cell), 40) for cell in given)]

    rows = map(line, inputs.itertuples(index=False), answers.itertuples(index=False), problems)
    rest = muted(f"These are the first {_MOST_ROWS}.") if len(found) > _MOST_ROWS else None
    return table([*header, *map(str, inputs.columns)], rows), rest

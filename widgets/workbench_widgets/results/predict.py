"""Asking the network about a picture, a file, a typed row or text, or one of its own samples."""

import math
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import workbench as wb
from workbench_widgets.core.tasks import Task
from workbench_widgets.core.view import Measurement, View, moment_of, outcome, source_of
from workbench_widgets.forms.fields import YES_OR_NO
from workbench_widgets.forms.reading import READING
from workbench_widgets.markup import labels, pictures
from workbench_widgets.markup.elements import (
    button,
    labelled,
    menu,
    muted,
    notes,
    row,
    text_area,
    text_box,
    upload,
)
from workbench_widgets.markup.nodes import Child, h
from workbench_widgets.markup.samples import pictured
from workbench_widgets.results import prompt
from workbench_widgets.results.answers import answers_to
from workbench_widgets.results.checkpoints import checkpoint_menu
from workbench_widgets.results.typed_sample import TypedSample

_MOST_FIELDS = 60
_NUMBERS, _SAMPLE, _USUAL = "Numbers", "Validation sample", "as in training"
_TEXT = "Text"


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
        asking = self._prompt_fields() if "samples" in run.pictures else self._sources(run, task)
        answer = (outcome(task, "Predicting"), notes(task.cautions, True)) if task else None
        return row(checkpoint_menu(self.workspace.stage)), asking, answer

    def _sources(self, run: wb.Run, task: Task | None) -> Child:
        kinds = "text" if run.vocabulary else "picture"
        path = text_box(
            "File to predict",
            self.path,
            self._take,
            placeholder=f"A table, a {kinds} or a folder of them, then Enter",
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
            row(h("div.wb-grow", path), uploads, names=["file"])
            if takes_files
            else muted(f"For samples of your own, call run.predict({{{call}}}) in a cell."),
            self._reading(run, task) if self.path and takes_files else self._fields(run),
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

    def _text_field(self, name: str, placeholder: str) -> Child:
        text, keep = self._typed.get(name, ""), partial(self._type, name)
        return labelled(name, text_area(name, text, keep, placeholder=placeholder, dir="auto"))

    def _prompt_fields(self) -> Child:
        def field(name: str) -> Child:
            text, keep = self._typed.get(name, prompt.USUAL[name]), partial(self._type, name)
            how = {"title": prompt.HELP[name], "placeholder": prompt.USUAL[name] or "a new one"}
            return labelled(name, text_box(f"{name} of the text", text, keep, **how))

        write = button("Write", self._ask_prompt, look="primary", data_submit=True)
        fields = map(field, prompt.USUAL), h("div.wb-field", write)
        return (
            self._text_field(prompt.PROMPT, "The text to go on from. It may be empty."),
            h("div.wb-form.wb-across", fields, data_submits=True),
        )

    def _ask_prompt(self) -> None:
        usual = prompt.USUAL | {"Seed": str(self._question.number + 1 if self._question else 0)}
        settings = (self._typed.get(name, "").strip() or text for name, text in usual.items())
        self._ask(prompt.Prompt(self._typed.get(prompt.PROMPT, ""), *settings))

    def _ask_text(self) -> None:
        if not (text := self._typed.get(_TEXT, "")).strip():
            raise ValueError("Type a text first.")
        self._ask([text])  # in a list, it cannot be taken for a file's name

    def _fields(self, run: wb.Run) -> Child:
        if run.vocabulary:
            ask = button("Predict this text", self._ask_text, look="primary")
            return self._text_field(_TEXT, "A text to classify"), row(ask)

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

        if "forecasts" in run.pictures:
            return muted(
                f"A forecast needs a table with the last {run.sample_shape[0]:,} rows, or more."
            )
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
        newest = next(reversed(stage.checkpoints if is_training else ()), None)
        at = stage.picked or stage.kept_best or newest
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
        at, origin, known = how["at"], None, None
        source = muted(f"Answered by {source_of(run, at.epoch if at else run.progress.epoch)}.")
        if isinstance(samples, prompt.Prompt):
            return source, samples.continued(run, at)
        if isinstance(samples, TypedSample):
            samples, origin, known = samples.completed(run)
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
        shown = answers_to(run, answers, samples, how, known)
        return row(source, save), origin and muted(origin), shown


def _typable(run: wb.Run) -> dict[str, str]:
    """The inputs that are no pictures, each with the title of its field."""
    names = [name for name, shape in run.inputs.items() if not pictures.is_picture(shape)]
    return {name: name if len(run.inputs) > 1 else _NUMBERS for name in names[:_MOST_FIELDS]}

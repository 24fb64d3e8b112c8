"""Asking the network about a picture, a file or a typed row."""

import math
import re
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import pictures, text
from workbench_widgets.fields import form
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import noting_warnings, set_visible, styled
from workbench_widgets.path_field import PathField
from workbench_widgets.run_panel import RunPanel

_MOST_FIELDS, _MOST_ROWS, _MOST_CLASSES = 60, 100, 10


class PredictPanel(RunPanel):
    """The answer of the run as it now stands, after its own preprocessing."""

    def __init__(self, run: wb.Run | Monitor | None = None) -> None:
        super().__init__(run)
        self._form_is_for: object = ()
        self._cells: dict[str, Any] = {}
        self._form = form()
        self._numbers = styled(widgets.Text(description="numbers"), "wb-full")
        self._path = PathField("file", "a picture, a folder of them or a table, then Enter")
        self._path.text.observe(self._callback(self._predict_file), "value")
        self._predict = self._button("Predict", "magic", "Ask the network now", self._on_predict)
        self._answer = widgets.HTML()
        self.add_class("wb-predict")
        row = styled(widgets.HBox([self._predict]), "wb-row")
        self._lay_out(form(*self._path.widgets), self._form, row, self._message, self._answer)
        self._monitor.add(self)

    def _on_predict(self) -> None:
        """What is typed comes before the file."""
        if any(field.value for field in self._cells.values()) or not self._path.get():
            self._predict_typed()
        else:
            self._predict_file()

    def _predict_typed(self) -> None:
        if self._numbers in self._cells.values():
            self._ask([_numbers_in(self._numbers.value)])
        elif self._cells:
            self._ask({name: [field.value] for name, field in self._cells.items()})
        else:
            raise ValueError("Upload a file, or type its path")

    def _predict_file(self) -> None:
        if self._path.get():
            self._ask(self._path.get())

    def _ask(self, x: Any) -> None:
        self._answer.value = ""
        if (run := self.run) is None:
            raise ValueError("Start a run first")
        with noting_warnings() as cautions:
            table = run.predict_table(x)
        answer = _one_answer(run, table, x) if len(table) == 1 else _many_answers(table)
        self._answer.value = answer + text.notes(cautions, are_cautions=True)

    def _draw(self, run: wb.Run | None) -> None:
        self._predict.disabled = run is None
        if run is None:
            self._answer.value = text.muted("Start a run, and then ask it about your own samples.")
        needs = (run.columns, run.sample_shape) if run else None
        if needs == self._form_is_for:
            return
        self._form_is_for, self._cells = needs, {}
        if run is not None:
            self._answer.value = ""
            if 0 < len(run.columns) <= _MOST_FIELDS:
                self._cells = {column.name: _field(column) for column in run.columns}
            elif not run.columns and not pictures.is_picture(run.sample_shape):
                self._numbers.placeholder = f"{math.prod(run.sample_shape):,}, such as: 0.5, -2"
                self._cells = {"numbers": self._numbers}
        self._form.children = list(self._cells.values())
        set_visible(self._form, bool(self._cells))


def _field(column: Any) -> Any:
    if column.kind == "category":
        return widgets.Dropdown(
            description=column.name, options=["", *filter(None, column.categories)]
        )
    return widgets.Text(description=column.name, placeholder=f"a {column.kind}")


def _numbers_in(typed: str) -> list[float]:
    try:
        return [float(part) for part in re.split(r"[,;\s]+", typed.strip(" \t[]()")) if part]
    except ValueError:
        raise ValueError(f"Type numbers with commas between them, not {typed!r}") from None


def _one_answer(run: wb.Run, table: Any, x: Any) -> str:
    values = list(next(table.itertuples(index=False)))[1:]
    if not run.classes:
        return text.title(f"Prediction: {text.value(values)}")
    ranked = sorted(zip(values[1:], run.classes, strict=True), reverse=True)[:_MOST_CLASSES]
    rows = [(name, f"{p:.1%}", text.Markup(text.bar(p, "Probability"))) for p, name in ranked]
    seen = ""
    if pictures.is_picture(run.sample_shape):
        image = next(iter(run.inspect().feature_maps(x).values())).reshape(run.sample_shape)
        seen = pictures.picture(pictures.as_pixels(image), "What the network sees", (224, 224))
    scores = text.table(("Class", "Probability", ""), rows)
    return f'{text.title(f"Answer: {values[0]}")}<div class="wb-answer">{seen}{scores}</div>'


def _many_answers(table: Any) -> str:
    if "label" in table:
        table = table.iloc[:, :2].assign(**{"highest probability": table.iloc[:, 2:].max(axis=1)})
    rows = [list(map(text.value, row)) for row in table[:_MOST_ROWS].itertuples(index=False)]
    rest = text.muted(f"The first {_MOST_ROWS} of {len(table):,}; run.predict_table gives all.")
    return text.table(list(table.columns), rows) + rest * (len(table) > _MOST_ROWS)

"""From raw columns, pixels or values to a network's input, in ONNX."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from workbench.backend.arrays import Shape
from workbench.data.columns import CYCLE_DAYS, Column, Schema
from workbench.data.photos.geometry import Geometry
from workbench.data.preprocess.inputs import Input
from workbench.export.onnx_builder import BATCH, Builder, Tensor
from workbench.formats.tables.cells import MISSING

ML_DOMAIN = "ai.onnx.ml"

_PILLOWS_CUBIC = -0.5


class Preprocessing:
    """It adds its nodes with `add`. `inputs` has each one's shape, in which a name is an open side,
    and its dtype. `left_out` tells of the steps that ONNX cannot express."""

    def __init__(self, add: Builder) -> None:
        self._add = add
        self.inputs: dict[str, tuple[tuple[int | str, ...], type]] = {}
        self.left_out: list[str] = []

    def of(self, name: str, own: Input, holds_indices: bool) -> str:
        """The tensor that the network gets for the input `name`."""
        add, intake, shape = self._add, own.intake, (BATCH, *own.input_shape)
        if intake.text:
            tokens = "words" if intake.text.has_words else "characters"
            self.left_out.append(f"cutting texts into {tokens}, so {name!r} takes their numbers")
        if holds_indices:
            return add.reshaped(self._input(name, intake.shape, np.int64), shape)
        if intake.table and not intake.table.has_pixels:
            raw = add("Concat", *self._features(intake.table), axis=-1)
        elif intake.photos:
            raw = self._photos(name, intake.photos)
        else:
            raw = self._input(name, intake.shape, np.float32).name
        mean, factor = own.scaling.terms(intake.shape)
        return add.reshaped(add("Mul", add("Sub", raw, _brief(mean)), _brief(factor)), shape)

    def _input(self, name: str, shape: tuple[int | str, ...], dtype: type) -> Tensor:
        self.inputs[name] = ("batch", *shape), dtype
        return Tensor(name, (), dtype)

    def _features(self, schema: Schema) -> Iterator[str]:
        steps = schema.shape[:-1]
        if schema.series:
            self.left_out.append(
                f"cutting a series into windows, so each column takes its last {steps[0]:,} "
                f"values, with no gap in {schema.label!r}"
            )
        for column in schema.columns:
            if column.kind == "text":
                self.left_out.append(
                    f"finding the words in {column.name!r}, so it takes a flag for each known one"
                )
                yield self._input(column.name, (*steps, len(column.categories)), np.float32).name
            elif column.kind == "category":
                yield self._one_hot(column, steps)
            else:
                yield from map(self._add.as_float, self._figures(column, steps))

    def _one_hot(self, column: Column, steps: Shape) -> str:
        add, places = self._add, list(range(len(column.categories)))
        texts, known = self._input(column.name, steps, object), _spellings(column.categories)
        codes = add(
            "LabelEncoder",
            texts,
            domain=ML_DOMAIN,
            keys_strings=list(known),
            values_int64s=list(known.values()),
            default_int64=-1,
        )
        return add.as_float(
            add("Equal", add("Unsqueeze", codes, add.integers([-1])), add.integers(places))
        )

    def _figures(self, column: Column, steps: Shape) -> Iterator[str]:
        add = self._add

        def number(value: float) -> str:
            return add.constant(value, np.float64)

        if column.kind == "date":
            self.left_out.append(
                f"reading the dates in {column.name!r}, so it takes days since 1970"
            )
        x = add("Unsqueeze", self._input(column.name, steps, np.float64), add.integers([-1]))
        is_missing = add("IsNaN", x)
        x = add("Where", is_missing, number(column.fill), x)
        yield add("Sub", x, number(column.offset))
        for days in CYCLE_DAYS[: column.cycles]:
            turns = add.as_float(add("Div", add("Mod", x, number(days), fmod=1), number(days)))
            yield from (add(wave, add("Mul", turns, 2 * math.pi)) for wave in ("Sin", "Cos"))
        if column.marks_missing:
            yield is_missing

    def _photos(self, name: str, geometry: Geometry) -> str:
        """As `Geometry` scales them, and `Photos` crops them."""
        add, (channels, *size) = self._add, geometry.shape
        pixels = self._input(name, ("height", "width", channels), np.uint8)
        x = add.as_float(add("Transpose", pixels, perm=[0, 3, 1, 2]))
        sides, wanted = (
            add.cast(add("Shape", x, start=2), np.float64),
            add.constant(size, np.float64),
        )
        to_resize = add(
            "Div", add.constant(geometry.resize or 0, np.float64), add("ReduceMin", sides)
        )
        scale = add("Max", to_resize, add("ReduceMax", add("Div", wanted, sides)))
        sides = add("Floor", add("Add", add("Mul", sides, scale), add.constant(1e-6, np.float64)))
        sizes = add("Concat", add("Shape", x, end=2), add.cast(sides, np.int64), axis=0)
        mode = "cubic" if geometry.interpolation == "bicubic" else "linear"
        x = add(
            "Resize",
            x,
            "",
            "",
            sizes,
            mode=mode,
            antialias=1,
            exclude_outside=1,
            cubic_coeff_a=_PILLOWS_CUBIC,
        )
        starts = add.cast(
            add("Round", add("Mul", add.as_float(add("Sub", sides, wanted)), 0.5)), np.int64
        )
        x = add("Slice", x, starts, add("Add", starts, add.integers(size)), add.integers([2, 3]))
        return add("Round", add("Clip", x, 0, 255))


def _brief(values: np.ndarray) -> np.ndarray:
    """Without the axes along which they repeat."""
    for axis in range(values.ndim):
        first = values.take([0], axis)
        values = first if (values == first).all() else values
    return values


def _spellings(categories: Sequence[str]) -> dict[str, int]:
    """ONNX cannot trim a text, so the usual ways to write each category are listed."""
    places = {name: place for place, name in enumerate(categories)}
    if "" in places:
        gaps = (own for word in MISSING for own in (word, word.upper(), word.capitalize()))
        places = dict.fromkeys([*sorted(gaps), "NaN", "NaT"], places[""]) | places
    pads = "", " ", "  "
    return {f"{a}{name}{b}": place for name, place in places.items() for a in pads for b in pads}

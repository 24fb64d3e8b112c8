"""What goes on in the network."""

import math
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets.charts import figures, insides
from workbench_widgets.core.inputs import data_of
from workbench_widgets.core.view import Measurement, View, moment_of, outcome, source_of
from workbench_widgets.markup import pictures, samples, words
from workbench_widgets.markup.elements import menu, muted, row, swatch, table, text_box
from workbench_widgets.markup.nodes import Child, h
from workbench_widgets.results.checkpoints import timeline

_BOUNDARY, _LAYERS = "decision boundary", "weights and gradients"
_FILTERS, _MAPS = "first filters", "feature maps"
_MOST_TILES = 64


class Inside(View):
    """For two features the decision boundary, the size of each layer's weights over time with its
    idle units, the first filters, or one sample's feature maps."""

    topic: str | None = None
    layer: str | None = None
    sample = "0"

    def set_up(self) -> None:
        self._measured = Measurement(self)

    def draw(self) -> Child:
        run, stage = self.run, self.workspace.stage
        if run is None:
            return muted("Start a run to look inside it.")
        is_plane = len(run.inputs) == 1 and math.prod(run.sample_shape) == 2
        topics = [*[_BOUNDARY] * is_plane, _LAYERS, _FILTERS, _MAPS]
        topic, at = self.topic if self.topic in topics else topics[0], stage.picked
        asked = run, at, topic, self.layer, self.sample
        task = self._measured.get(asked, moment_of(self.workspace), lambda: self._measure(*asked))
        choice = menu(
            "Show", {name: name for name in topics}, topic, self.setter("topic"), names=["show"]
        )
        sample = h(
            "label.wb-row",
            "Sample",
            text_box("Sample", self.sample, self.setter("sample"), size=5),
            names=["sample"],
        )
        return row(choice, sample if topic == _MAPS else None, timeline(stage)), outcome(
            task, "Measuring"
        )

    def _measure(
        self, run: wb.Run, at: wb.Checkpoint | None, topic: Any, layer: str | None, sample: str
    ) -> Child:
        copy = run.inspect(at)
        if topic == _LAYERS:
            content = _sizes(run.layer_history(), copy)
        elif topic == _FILTERS:
            content = _filters(copy.filters())
        elif topic == _MAPS:
            content = self._feature_maps(run, copy, layer, sample)
        else:
            axes = [c.name for c in run.columns] if len(run.columns) == 2 else ["x0", "x1"]
            content = figures.cards([insides.boundary_chart(copy.boundary(), run.classes, axes)])
        return muted(source_of(run, copy.epoch)), content

    def _feature_maps(self, run: wb.Run, copy: Any, layer: str | None, sample: str) -> Child:
        train = data_of(run).train
        if not (sample.strip().isdecimal() and int(sample) < len(train)):
            raise ValueError(f"“Sample” must be from 0 to {len(train) - 1}, not {sample!r}")
        x, _ = train.arrays([int(sample)])
        maps = copy.feature_maps(x)
        layers = list(maps)[len(run.inputs) :]
        name = layer if layer in layers else layers[0]
        options = {own: f"{own}: {words.shape(maps[own].shape)}" for own in layers}
        choice = menu("Layer", options, name, self.setter("layer"), names=["layer"])
        images, _ = samples.shown(train, [int(sample)])
        seen = None
        if images is not None:
            seen = pictures.picture(pictures.as_pixels(images[0]), f"Sample {sample}")
        return h(
            "div.wb-answer", seen, h("div.wb-stack", row(choice), _maps(str(name), maps[name]))
        )


def _sizes(history: Any, copy: Any) -> Child:
    colours = insides.layer_colours(history)
    rows = [
        (
            (swatch(colours.get(line.layer, "transparent")), line.layer),
            *(words.number(size, 2) for size in (line.weights, line.gradients, line.updates)),
            words.number(line.updates / line.weights if line.weights else math.nan, 2),
        )
        for line in copy.layers().itertuples()
    ]
    units = [
        (u.Index, u.activation, int(u.units), int(u.dead), int(u.saturated))
        for u in copy.units().itertuples()
    ]
    return (
        figures.cards(insides.size_charts(history)),
        table(("Root mean square in", *insides.SIZES, "update per weight"), rows),
        table(("Activation", "kind", "units", "dead", "saturated"), units) if units else None,
    )


def _filters(filters: np.ndarray) -> Child:
    if filters.ndim != 4:  # the input is no picture, so all units share one
        matrix = pictures.signed_pixels(filters.reshape(len(filters), -1))
        return _stretched(matrix, "A row for each unit, and a column for each input", "matrix")
    is_colour, shown = filters.shape[1] == 3, filters[:_MOST_TILES]
    tiles = [pictures.as_pixels(f) if is_colour else pictures.signed_pixels(f[0]) for f in shown]
    key = "" if is_colour else " Orange is above 0, and blue below."
    return _tiles(tiles, f"{len(shown)} of the first layer's {len(filters):,} filters.{key}")


def _maps(name: str, values: np.ndarray) -> Child:
    if values.ndim != 3:
        low, high = (words.number(float(end), 3) for end in (values.min(), values.max()))
        told = f"The {values.size:,} values of {name}, from {low} to {high}"
        return _stretched(pictures.signed_pixels(values.reshape(1, -1)), told, "vector")
    tiles = [pictures.signed_pixels(channel) for channel in values[:_MOST_TILES]]
    return _tiles(
        tiles, f"{len(tiles)} of the {len(values):,} maps of {name}, each scaled by itself."
    )


def _stretched(pixels: np.ndarray, told: str, look: str) -> Child:
    return muted(told), h(f"div.wb-{look}", pictures.picture(pixels, told, (1024, 512)))


def _tiles(tiles: list[np.ndarray], told: str) -> Child:
    drawn = (pictures.picture(tile, f"Number {i}") for i, tile in enumerate(tiles))
    return muted(told), h("div.wb-tiles", drawn)

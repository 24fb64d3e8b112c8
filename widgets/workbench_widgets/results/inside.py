"""What goes on in the network."""

import json
import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

import workbench as wb
from workbench_widgets.charts import figures, insides, sequences
from workbench_widgets.core.inputs import data_of
from workbench_widgets.core.tasks import Latest
from workbench_widgets.core.view import Measurement, View, moment_of, outcome, source_of
from workbench_widgets.markup import pictures, samples, words
from workbench_widgets.markup.elements import menu, muted, row, swatch, table, text_box
from workbench_widgets.markup.nodes import Child, h
from workbench_widgets.results.checkpoints import timeline

_BOUNDARY, _LAYERS = "decision boundary", "weights and gradients"
_FILTERS, _MAPS = "first filters", "feature maps"
_ATTENTION, _EMBEDDINGS = "attention", "embeddings"
_MOST_TILES = 64


class _Question(NamedTuple):
    topic: str
    layer: str | None
    head: int | None  # None stands for the mean of all
    sample: str
    text: str


class Inside(View):
    """For two features the decision boundary, the size of each layer's weights over time with its
    idle units, the first filters, one sample's feature maps or attention, or the embeddings."""

    topic: str | None = None
    layer: str | None = None
    head: int | None = 0
    sample, text = "0", ""

    def set_up(self) -> None:
        self._measured, self._operators = Measurement(self), Latest(self.workspace.notify)

    def draw(self) -> Child:
        run, stage = self.run, self.workspace.stage
        if run is None:
            return muted("Start a run to look inside it.")
        operators = self._operators.get(run, lambda _: _operators_in(run))
        if not operators.is_done:
            return outcome(operators, "Measuring")
        topics = _topics(run, operators.value or ())
        topic, at = self.topic if self.topic in topics else topics[0], stage.picked
        asked = run, at, _Question(str(topic), self.layer, self.head, self.sample, self.text)
        task = self._measured.get(asked, moment_of(self.workspace), lambda: self._measure(*asked))
        choice = menu(
            "Show", {name: name for name in topics}, topic, self.setter("topic"), names=["show"]
        )
        sample = self._sample_fields(run) if topic in (_MAPS, _ATTENTION) else None
        return row(choice, sample, timeline(stage)), outcome(task, "Measuring")

    def _sample_fields(self, run: wb.Run) -> Child:
        number = text_box("Sample", self.sample, self.setter("sample"), size=5)
        text = text_box("Text", self.text, self.setter("text"), size=24, placeholder="your own")
        return (
            h("label.wb-row", "Sample", number, names=["sample"]),
            h("label.wb-row", "or text", text, names=["text"]) if _takes_text(run) else None,
        )

    def _measure(self, run: wb.Run, at: wb.Checkpoint | None, asked: _Question) -> Child:
        copy = run.inspect(at)
        if asked.topic == _LAYERS:
            content = _sizes(run.layer_history(), copy)
        elif asked.topic == _FILTERS:
            content = _filters(copy.filters())
        elif asked.topic == _MAPS:
            content = self._feature_maps(run, copy, asked)
        elif asked.topic == _ATTENTION:
            content = self._attention(copy.attention(_sample(run, asked)), asked)
        elif asked.topic == _EMBEDDINGS:
            content = self._embeddings(copy.embeddings(), asked.layer)
        else:
            axes = [c.name for c in run.columns] if len(run.columns) == 2 else ["x0", "x1"]
            content = figures.cards([insides.boundary_chart(copy.boundary(), run.classes, axes)])
        return muted(source_of(run, copy.epoch)), content

    def _layer_menu(self, options: dict[str, str], layer: str | None) -> tuple[str, Child]:
        name = str(layer if layer in options else next(iter(options)))
        return name, menu("Layer", options, name, self.setter("layer"), names=["layer"])

    def _feature_maps(self, run: wb.Run, copy: Any, asked: _Question) -> Child:
        maps = copy.feature_maps(_sample(run, asked))
        layers = list(maps)[len(run.inputs) :]
        options = {own: f"{own}: {words.shape(maps[own].shape)}" for own in layers}
        name, choice = self._layer_menu(options, asked.layer)
        seen = None
        if not _takes_text(run):
            images, _ = samples.shown(data_of(run).train, [int(asked.sample)])
            if images is not None:
                seen = pictures.picture(pictures.as_pixels(images[0]), f"Sample {asked.sample}")
        return h("div.wb-answer", seen, h("div.wb-stack", row(choice), _maps(name, maps[name])))

    def _attention(self, maps: dict[str, Any], asked: _Question) -> Child:
        name, layers = self._layer_menu({name: name for name in maps}, asked.layer)
        own, heads = maps[name], {n: f"head {n + 1}" for n in range(len(maps[name].weights))}
        head = asked.head if asked.head in heads else None
        options: dict[Any, str] = {**heads, None: "mean of the heads"}
        weights = own.weights.mean(axis=0) if head is None else own.weights[head]
        chart = sequences.attention_chart(
            f"{name}, {options[head]}", weights, own.queries, own.keys
        )
        steps, most = max(weights.shape), sequences.MOST_STEPS
        told = "Where each row's step looks" + f", in the first {most} of {steps:,}" * (
            steps > most
        )
        choice = menu("Head", options, head, self.setter("head"), names=["head"])
        return h("div.wb-cards", figures.card(chart, row(layers, choice, muted(told))))

    def _embeddings(self, maps: dict[str, Any], layer: str | None) -> Child:
        name, choice = self._layer_menu({name: name for name in maps}, layer)
        count, width = maps[name].vectors.shape
        told = (
            f"{min(count, sequences.MOST_TOKENS):,} of {count:,} vectors of {width:,} values, "
            "along the two directions in which they differ most"
        )
        chart = sequences.embedding_chart(name, maps[name].tokens, maps[name].points)
        return h("div.wb-cards", figures.card(chart, row(choice, muted(told))))


def _operators_in(run: wb.Run) -> set[str]:
    return {node["op"] for node in json.loads(run.symbol.tojson())["nodes"]}


def _topics(run: wb.Run, operators: Collection[str]) -> list[str]:
    is_plane = len(run.inputs) == 1 and math.prod(run.sample_shape) == 2 and not run.vocabulary
    offered = {
        _BOUNDARY: is_plane,
        _ATTENTION: "Attention" in operators,
        _LAYERS: True,
        _EMBEDDINGS: "Embedding" in operators,
        _FILTERS: not run.vocabulary,
        _MAPS: True,
    }
    return [topic for topic, applies in offered.items() if applies]


def _takes_text(run: wb.Run) -> bool:
    return run.vocabulary is not None and len(run.inputs) == 1


def _sample(run: wb.Run, asked: _Question) -> Any:
    if asked.text and _takes_text(run):
        return [asked.text]
    train = data_of(run).train
    if not (asked.sample.strip().isdecimal() and int(asked.sample) < len(train)):
        raise ValueError(f"“Sample” must be from 0 to {len(train) - 1}, not {asked.sample!r}")
    return train.arrays([int(asked.sample)])[0]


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
        rows = values if values.ndim == 2 else values.reshape(1, -1)
        return _stretched(
            pictures.signed_pixels(rows), told, "matrix" if len(rows) > 1 else "vector"
        )
    tiles = [pictures.signed_pixels(channel) for channel in values[:_MOST_TILES]]
    return _tiles(
        tiles, f"{len(tiles)} of the {len(values):,} maps of {name}, each scaled by itself."
    )


def _stretched(pixels: np.ndarray, told: str, look: str) -> Child:
    return muted(told), h(f"div.wb-{look}", pictures.picture(pixels, told, (1024, 512)))


def _tiles(tiles: list[np.ndarray], told: str) -> Child:
    drawn = (pictures.picture(tile, f"Number {i}") for i, tile in enumerate(tiles))
    return muted(told), h("div.wb-tiles", drawn)

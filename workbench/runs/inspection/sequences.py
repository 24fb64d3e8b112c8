"""Where a network's attention goes, and how its embeddings lie."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.backend.devices import cpu
from workbench.backend.transfers import copy_to
from workbench.data.inputs import Inputs
from workbench.graph.inference import last_computation
from workbench.graph.node import Node, Value
from workbench.ops.attention import Attention
from workbench.ops.embedding import Embedding
from workbench.runs.inspection.activations import layer_outputs
from workbench.runs.inspection.projection import principal_plane
from workbench.runs.step.learner import Learner


@dataclass(frozen=True)
class AttentionMap:
    """`weights[head, i, j]` is how much step i of `queries` takes from step j of `keys`. Those name
    the steps: by their tokens, or else by their numbers."""

    weights: np.ndarray
    queries: list[str]
    keys: list[str]


@dataclass(frozen=True)
class EmbeddingMap:
    """For each of `tokens`, its row of `vectors` and its place among the `points` of a plane."""

    tokens: list[str]
    vectors: np.ndarray
    points: np.ndarray


def attention(learner: Learner, sample: Inputs) -> dict[str, AttentionMap]:
    layers = {
        node.name: Value(replace(node, operator=replace(node.operator, output_weights=True)), 1)
        for node in learner.model.nodes
        if isinstance(node.operator, Attention)
    }
    if not layers:
        raise ValueError("This network's graph has no attention layer")
    tokens, length = _tokens(learner, sample)

    def names(steps: int) -> list[str]:
        return tokens if steps == length else list(map(str, range(steps)))

    maps, outputs = {}, next(layer_outputs(learner, list(layers.values()), sample.samples, 1))
    for layer, (weights, *_) in zip(layers, outputs, strict=True):
        queries, keys = map(names, weights.shape[1:])
        maps[layer] = AttentionMap(weights[:, : len(queries), : len(keys)], queries, keys)
    return maps


def _tokens(learner: Learner, sample: Inputs) -> tuple[list[str], int | None]:
    """Those of a text without its padding, and its length with that."""
    data = learner.model.data
    if (vocabulary := data.intake.text) is None:
        return [], None
    numbers = np.asarray(sample.samples[data.main])[0].astype(np.int64)
    own = np.trim_zeros(numbers, "b") if vocabulary.has_words else numbers
    own = own if sample.ends is None else own[: sample.ends[0] + 1]
    return [vocabulary.tokens[number] for number in own], len(numbers)


def embeddings(learner: Learner) -> dict[str, EmbeddingMap]:
    values, maps = learner.parameters.values, {}
    for node in learner.model.nodes:
        if isinstance(node.operator, Embedding) and (table := node.inputs[1].name) in values:
            vectors = copy_to(values[table], cpu())
            names = _row_names(learner, node, len(vectors))
            maps[node.name] = EmbeddingMap(names, vectors, principal_plane(vectors))
    if not maps:
        raise ValueError("This network's graph has no embedding")
    return maps


def _row_names(learner: Learner, layer: Node, count: int) -> list[str]:
    model, indices = learner.model, last_computation(layer.inputs[0])
    fields = (name for name, variable in model.forward.names.items() if variable == indices.name)
    vocabulary = next((model.data.inputs[name].intake.text for name in fields), None)
    tokens = vocabulary.tokens[:count] if vocabulary else ()
    return [*tokens, *map(str, range(len(tokens), count))]

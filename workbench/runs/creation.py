"""Making a new run. Every check comes before a folder is claimed."""

from collections.abc import Mapping
from typing import Any

from workbench.base.settings import Setting, check_range
from workbench.data.dataset import Dataset
from workbench.graph.symbol import Symbol
from workbench.runs.arguments import loader_spec, resolve
from workbench.runs.folder import RunFolder
from workbench.runs.graphs import expects_regression, graph_for
from workbench.runs.learner import labelled
from workbench.runs.manifest import DataFacts, Manifest
from workbench.runs.model import Model
from workbench.runs.paces import paces
from workbench.runs.parts import Parts
from workbench.runs.position import Position
from workbench.runs.sizing import check_memory
from workbench.runs.sources import take_in
from workbench.runs.starts import check_initializers, given_values, starting_values

DEFAULT_BATCH_SIZE = 128


def create(arguments: Mapping[str, Any]) -> tuple[RunFolder, Dataset, Symbol]:
    given = dict(arguments)
    source, params, path = given.pop("data"), given.pop("params"), given.pop("dir")
    dataset, implied = take_in(source, expects_regression(given["model"], given["loss"]))
    for name, value in ({"batch_size": DEFAULT_BATCH_SIZE} | implied).items():
        given[name] = value if given[name] is None else given[name]
    batch_size = Setting("batch_size", int).parse(given["batch_size"])
    check_range("batch_size", batch_size, at_least=1)
    facts = DataFacts.of(dataset, loader_spec(given["loader"]), batch_size)
    graph = graph_for(given["model"], facts, given["loss"])
    config = resolve(given | {"loss": graph.loss}, facts)
    config.frozen.extend(graph.frozen)
    manifest, parts = Manifest(config, facts), Parts()
    model = Model(graph.symbol, facts, graph.loss)
    check_initializers(model, config)
    paces(model, config)
    parts.scoreboard(manifest)
    check_memory(model, config, parts.new_optimizer(config))
    first = None
    if starts := graph.starts | given_values(params, model):
        first = labelled(starting_values(model, config, starts), model), Position()
    return RunFolder.create(path, manifest, graph.symbol, first), dataset, graph.symbol

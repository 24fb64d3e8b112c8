"""Making a new run. Every check comes before a folder is claimed."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from workbench.backend.launching import gains_from_bfloat16
from workbench.base.notes import warn, warn_of
from workbench.data.dataset import Dataset
from workbench.gluon.opaque import OpaqueBlock
from workbench.graph.node import in_order
from workbench.graph.symbol import Symbol
from workbench.runs.model.initialization import check_initializers, starting_values
from workbench.runs.model.memory import check_memory
from workbench.runs.model.param_groups import trainable
from workbench.runs.model.parts import Parts
from workbench.runs.setup.arguments import chosen_schedule, resolve
from workbench.runs.setup.auto import with_choices
from workbench.runs.setup.auto_device import chosen_devices
from workbench.runs.setup.fine_tuning import frozen_layers
from workbench.runs.setup.given import given_at_creation, given_in
from workbench.runs.setup.matching import Setup, set_up
from workbench.runs.state.config import Config
from workbench.runs.state.corrections import checked_corrections
from workbench.runs.state.manifest import Manifest, new_id
from workbench.runs.state.progress import Position
from workbench.runs.step.learner import labelled
from workbench.runs.storage.folder import RunFolder
from workbench.trained.heads import head_arrays

_NOT_STORED = "data", "params", "new_head", "dir", "loading"
_MATCHED = "model", "data", "loss", "loader", "batch_size", "params", "new_head"


def create(arguments: Mapping[str, Any]) -> tuple[RunFolder, Dataset, Symbol]:
    setup, manifest = prepare(arguments)
    blueprint, model, config = setup.blueprint, setup.model, manifest.config
    check_memory(model, config, Parts().new_optimizer(config))
    first = None
    if starts := blueprint.starts | setup.values:
        first = labelled(starting_values(model, config, starts), model), Position()
    with RunFolder.creating(arguments["dir"], manifest.encode()) as folder:
        folder.write_symbol(blueprint.symbol)
        if first is not None:  # or else it follows from the seed
            folder.checkpoints.write(*first, 0.0, "start")
    return folder, setup.dataset, blueprint.symbol


def prepare(arguments: Mapping[str, Any]) -> tuple[Setup, Manifest]:
    """Check all that does not depend on this machine's memory."""
    arguments, choice = with_choices(arguments)
    setup = set_up(**{name: arguments[name] for name in _MATCHED}, loading=arguments.get("loading"))
    blueprint, model, transfer = setup.blueprint, setup.model, setup.transfer
    given = {name: value for name, value in arguments.items() if name not in _NOT_STORED}
    given |= {"loss": blueprint.loss, "loader": setup.loader, "batch_size": setup.batch_size}
    given |= checked_corrections(given, setup.dataset) | {"keep_best": given["keep_best"] or False}
    nodes = in_order(model.objective(is_weighted=False))
    is_opaque = any(isinstance(node.operator, OpaqueBlock) for node in nodes)
    if is_opaque and given["device"] == "auto":  # its code may make arrays on the CPU
        given["device"] = "cpu"
    given["device"] = chosen_devices(given["device"])
    config = resolve(given | {"model": blueprint.network}, setup.facts)
    frozen = config.frozen + [name for name in blueprint.frozen if name not in config.frozen]
    config.frozen[:] = frozen_layers(frozen, model, transfer)
    is_given = bool(setup.values or (blueprint.starts and blueprint.network is None))
    left_open = given_at_creation(arguments, setup) | given_in(
        {"device": arguments["device"], "frozen": frozen, "schedule": chosen_schedule(arguments)}
    )
    manifest = Manifest(config, setup.facts, new_id(), is_given, given=left_open, choice=choice)
    parts = Parts()
    manifest = replace(manifest, transfer=asdict(transfer)) if transfer else manifest
    check_initializers(model, config)
    trainable(model, config)
    parts.scoreboard(manifest)
    parts.new_optimizer(config)
    warn_of(setup.notes)
    warn_of_idle_precision(config)
    if is_opaque and config.precision == "bfloat16":
        warn("What cannot be traced runs eagerly, and so in float32 whatever the precision")
    if transfer and not head_arrays(model.symbol).issuperset(transfer.new):
        warn(f"More than the head starts anew. {transfer}")
    return setup, manifest


def warn_of_idle_precision(config: Config) -> None:
    if config.precision == "bfloat16" and not all(map(gains_from_bfloat16, config.devices)):
        warn(
            "This processor cannot multiply bfloat16, so that gives its rounding but gains no speed"
        )

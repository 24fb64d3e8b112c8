"""A run as a Python script. What the run's files hold may be anyone's text, so it enters only
through `_literal`."""

import contextlib
import json
import keyword
import math
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from workbench.base.registry import Registry, Spec
from workbench.base.settings import Setting, settings_of
from workbench.data.iterators.loaders import LOADERS
from workbench.data.sources.public import DATASETS
from workbench.gluon.opaque import OpaqueBlock
from workbench.graph.serialize import unknown_operators
from workbench.metrics.metric import METRICS
from workbench.ops.operator import OPERATORS
from workbench.optim.initializers import INITIALIZERS
from workbench.optim.optimizer import OPTIMIZERS
from workbench.optim.schedules import SCHEDULES
from workbench.runs.errors import RunError
from workbench.runs.state.config import Config, is_function, is_untraced
from workbench.runs.state.manifest import DataFacts
from workbench.runs.state.progress import LOST
from workbench.runs.storage.folder import GRAPH, HISTORY
from workbench.runs.training.controller import Controller
from workbench.zoo.registries import NETWORKS

_WIDTH = 88
_ALWAYS_STATED = "optimizer", "lr", "batch_size", "epochs", "seed", "device", "threads"
_NEVER_STATED = "model", "patience", "checkpoint_seconds", "checkpoint_bytes"
_ACTS = "set", "recalibrate_batchnorm"


def script_of(controller: Controller, defaults: Mapping[str, Setting]) -> str:
    """It ends where the run stands, or for one that has yet to halt, where it will finish."""
    has_start = controller.manifest.has_given_start
    paragraphs = (
        [f"# Replays the run {_literal(controller.folder.name)}.", *_prerequisites(controller)],
        ["import workbench as wb"],
        [
            *_loading(controller.manifest.data),
            *(_reopening(controller) if has_start else _creation(controller, defaults)),
        ],
        [*_controller(controller), "print(run.history[-1:])"],
    )
    return "\n\n".join("\n".join(lines) for lines in paragraphs) + "\n"


def _prerequisites(controller: Controller) -> Iterator[str]:
    config = controller.first_manifest.config
    specs: list[tuple[Registry[Any], Spec | None]] = [
        (NETWORKS, config.model),
        (OPTIMIZERS, {"name": config.optimizer}),
        (SCHEDULES, config.schedule),
        *((SCHEDULES, act.get("set", {}).get("schedule")) for act in controller.position.acts),
        *((INITIALIZERS, spec) for spec in (config.initializer, *config.initializer_for.values())),
        *((METRICS, spec) for spec in config.metrics),
    ]
    nodes = json.loads(controller.folder.read_graph())["nodes"]
    specs += [(OPERATORS, {"name": node["op"]}) for node in nodes if node["op"] != "null"]
    for registry, name in dict.fromkeys((r, spec["name"]) for r, spec in specs if spec):
        is_ours = name in registry and registry[name].__module__.startswith("workbench.")
        if not is_ours and (registry, name) != (OPERATORS, OpaqueBlock.op_name):
            yield f"# First register the {registry.kind} {_literal(name)}."
    if block := _opaque_block(controller):
        yield f"# First define `model`, as the block {_literal(block)}."
    if function := _untraced_loss(controller):
        yield f"# First define `loss`, as the function {_literal(function)}."
    if "source" not in controller.manifest.data.origin:
        yield "# First define `data`, as what the run was given; that was in memory."


def _opaque_block(controller: Controller) -> str | None:
    return unknown_operators(controller.folder.read_graph()).get(OpaqueBlock.op_name)


def _untraced_loss(controller: Controller) -> str | None:
    loss = controller.manifest.config.loss
    return str(loss["name"]) if isinstance(loss, dict) and is_untraced(loss) else None


def _loading(data: DataFacts) -> Iterator[str]:
    how = {k: v for k, v in data.origin.items() if v is not None and (k, v) != ("seed", 0)}
    source = how.pop("source", None)
    is_open = source not in DATASETS and "task" not in how
    if is_open and (data.intake.table or not data.classes):
        how["regression"] = not data.classes  # the model may have settled that
    if source is not None:
        shown = source if source in DATASETS else _shortened(Path(source))
        yield _call("data = wb.datasets.load", _literal(shown), **how)
    elif (data.arguments or {}).keys() - {"seed", "regression"}:
        yield "if not isinstance(data, wb.datasets.Dataset):"
        yield textwrap.indent(_call("data = wb.datasets.load", "data", **how), "    ")
        if how.get("free_text"):
            yield "data = wb.datasets.load(data, free_text=True)"


def _creation(controller: Controller, defaults: Mapping[str, Setting]) -> Iterator[str]:
    first, data = controller.first_manifest.config, controller.manifest.data
    if first.model:
        model = _literal(_brief(NETWORKS, first.model))
    else:
        model = "model"
        if not _opaque_block(controller):
            yield _call("model = wb.sym.load", _own_path(controller, GRAPH))
    usual = {name: setting.default for name, setting in defaults.items()}
    usual |= {"groups": [], "frozen": [], "metrics": [], "initializer_for": {}, "wd": 0}
    usual |= {
        "optimizer_params": {},
        "momentum": None,
        "exclude": [],
        "relabel": {},
        "keep_best": False,
    }
    if "source" in data.origin:  # or else an iterator might bring a loader of its own
        usual["loader"] = "NDArrayIter"
    if first.model:
        usual["loss"] = "softmax_cross_entropy" if len(data.classes) > 2 else None
    stated = {
        name: value
        for name, value in (
            _settings(first) | {"epochs": controller.manifest.config.epochs}
        ).items()
        if name not in _NEVER_STATED and (name in _ALWAYS_STATED or value != usual[name])
    }
    code = []
    if is_function(first.loss):
        del stated["loss"]
        stored = f"wb.Run.open({_own_path(controller)}).config['loss']"
        code.append(f"loss={'loss' if _untraced_loss(controller) else stored}")
    yield _call("run = wb.Run", model, "data", *code, **stated)


def _reopening(controller: Controller) -> Iterator[str]:
    transfer, config = controller.manifest.transfer, controller.manifest.config
    origin = f"values from {_literal(transfer['source'])}" if transfer else "given values"
    yield f"# It began with {origin}, which its first checkpoint holds."
    model = ["model=model"] if _opaque_block(controller) else []
    loss = ["loss=loss"] if _untraced_loss(controller) else []
    yield _call("run = wb.Run.open", _own_path(controller), "data=data", *model, *loss)
    patience = {} if config.patience is None else {"patience": None}
    first = controller.first_manifest.config.schedule
    fixed = {"schedule": _brief(SCHEDULES, first)} if first and controller.manifest.choice else {}
    yield _call("run = run.fork", at=0, epochs=config.epochs, **patience, **fixed)


def _controller(controller: Controller) -> Iterator[str]:
    state, position, patience = (
        controller.state,
        controller.position,
        controller.manifest.config.patience,
    )
    parent, done, end = controller.manifest.parent, 0, position.step
    for act in list(position.acts):
        if act["step"] > done:
            yield _call("run.fit", steps=(done := act["step"]))
        if parent and parent["step"] == done:
            yield f"# Here it was forked from {_literal(parent['name'])}."
            parent = None
        for method in act.keys() - {"step", "seconds", "given"}:
            if method == LOST:
                raise RunError(f"One of this run's changes is missing from its {HISTORY}")
            if method not in _ACTS:
                raise RunError(f"This run's checkpoint tells of {method!r}, which no run can do")
            arguments = dict(act[method])
            if arguments.get("schedule"):
                arguments["schedule"] = _brief(SCHEDULES, arguments["schedule"])
            if "relabel" in arguments:
                arguments["relabel"] = {int(k): v for k, v in arguments["relabel"].items()}
            yield _call(f"run.{method}", **arguments)
    if state in ("ready", "running"):
        yield from [_call("run.set", patience=patience)] if patience else []
        yield "run.fit()"
    elif end > done:
        yield "run.fit()" if controller.is_complete else _call("run.fit", steps=end)


def _settings(config: Config) -> dict[str, Any]:
    optimizer = _brief(OPTIMIZERS, {"name": config.optimizer} | config.optimizer_params)
    own = {} if isinstance(optimizer, str) else optimizer
    return asdict(config) | {
        "optimizer_params": {name: value for name, value in own.items() if name != "name"},
        "groups": [{k: v for k, v in group.items() if v is not None} for group in config.groups],
        "schedule": config.schedule and _brief(SCHEDULES, config.schedule),
        "initializer": _brief(INITIALIZERS, config.initializer),
        "initializer_for": {k: _brief(INITIALIZERS, v) for k, v in config.initializer_for.items()},
        "metrics": [_brief(METRICS, spec) for spec in config.metrics],
        "loader": _brief(LOADERS, config.loader),
    }


def _brief(registry: Registry[Any], spec: Spec) -> Spec | str:
    """Without the settings that are at their defaults."""
    known = settings_of(registry[spec["name"]]) if spec["name"] in registry else {}
    defaults = {name: setting.default for name, setting in known.items() if not setting.required}
    defaults = {name: list(v) if isinstance(v, tuple) else v for name, v in defaults.items()}
    brief = {k: v for k, v in spec.items() if k == "name" or (k, v) not in defaults.items()}
    return brief if len(brief) > 1 else str(spec["name"])


def _own_path(controller: Controller, name: str = "") -> str:
    controller.folder.check()  # or the script would replay whichever run is there
    return _literal(_shortened(controller.folder.path / name))


def _shortened(path: Path) -> str:
    with contextlib.suppress(ValueError):
        relative = path.relative_to(Path.cwd().resolve()).as_posix()
        return f"./{relative}" if relative in DATASETS else relative
    return str(path)


def _call(callee: str, /, *code: str, **values: Any) -> str:
    arguments = [*code, *(_argument(name, value) for name, value in values.items())]
    if len(line := f"{callee}({', '.join(arguments)})") <= _WIDTH:
        return line
    return "\n".join([f"{callee}(", *(f"    {argument}," for argument in arguments), ")"])


def _argument(name: str, value: Any) -> str:
    is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return f"{name}={_literal(value)}" if is_plain else f"**{_literal({name: value})}"


def _literal(value: Any) -> str:
    """One line of code that gives `value`, and that is harmless in a comment too."""
    match value:
        case dict():
            return f"{{{', '.join(f'{_literal(k)}: {_literal(v)}' for k, v in value.items())}}}"
        case list():
            return f"[{', '.join(map(_literal, value))}]"
        case tuple():
            return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
        case float() if not math.isfinite(value):
            return f"float('{value}')"
    # In an opening comment, "coding:" names the file's encoding, which could hide a line break.
    return re.sub("coding(?=[:=])", r"codin\\x67", repr(value))

"""A user's loss, and the form in which a run stores any loss.

That is a name; a name with the settings of its Gluon loss; or a function's name with its `graph`,
which is None if the function cannot be traced. USUAL marks a function that is the task's, and
OUTPUTS has the shapes of a network's outputs if it has several.
"""

import contextlib
import inspect
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.notes import warn
from workbench.base.registry import Spec
from workbench.base.settings import parse_settings, settings_of
from workbench.eager.creation import ones, zeros
from workbench.eager.ndarray import NDArray
from workbench.eager.scopes import scope
from workbench.formats.damage import blaming
from workbench.gluon.block import Block
from workbench.gluon.graphs import traced_function
from workbench.gluon.opaque import as_opaque_symbol
from workbench.graph.compose import load_json
from workbench.graph.node import Node, rebuilt, variable_roles
from workbench.graph.shapes import infer
from workbench.graph.symbol import Symbol, heads_of
from workbench.ops.plan import Mode
from workbench.runs.errors import MissingDefinition
from workbench.runs.model.losses import (
    LABEL,
    LOSSES,
    OUTPUT,
    SIGMOID,
    HeadLoss,
    Loss,
    SigmoidOfTargets,
    head_losses,
)
from workbench.runs.state.config import USUAL, is_function
from workbench.runs.state.manifest import DataFacts, Manifest

Function = Callable[[Any, Any], Any]

OUTPUTS = "outputs"
TRIAL_BATCH = 13  # few networks have so many outputs, so no axis passes for the batch's
_NAMING = "prefix", "params"


def loss_spec(choice: Any, outputs: Sequence[Shape] = ()) -> str | Spec:
    """What a run stores for its argument `loss`, which may take several `outputs`."""
    if isinstance(choice, str):
        return LOSSES.resolve(choice)
    if isinstance(choice, Mapping) and "name" in choice:
        return dict(choice) if "graph" in choice else _with_settings(**choice)
    if not callable(choice) or isinstance(choice, type):
        raise TypeError(
            f"Give the loss as a function of (output, label), an instance of a Gluon loss, or a "
            f"name: {', '.join(LOSSES)}. It is {choice!r}"
        )
    for name, loss in head_losses().items():
        if type(choice) is loss.gluon:
            return _with_settings(name, **choice._arguments)
    if isinstance(choice, Block) and choice.collect_params():
        raise ValueError("A loss cannot have parameters; make them part of the network")
    name = getattr(choice, "__name__", type(choice).__name__)
    try:
        inspect.signature(choice).bind(OUTPUT, LABEL)
    except TypeError as error:
        raise TypeError(f"A loss takes (output, label), but {name} cannot: {error}") from None
    spec: Spec = {"name": name, "graph": None} | (
        {OUTPUTS: list(map(list, outputs))} if outputs else {}
    )
    with contextlib.suppress(Exception):  # a fault of its own shows when it is called on arrays
        traced = traced_function(_on_one_row(choice, outputs), (OUTPUT, LABEL))
        spec["graph"] = _numbered(traced).tojson()
    return spec


def usual_loss(data: DataFacts, outputs: int) -> str | Spec:
    """The task's, as a run stores it."""
    spec = loss_spec(data.bound_task.usual_loss(outputs))
    return spec | {USUAL: True} if isinstance(spec, dict) and is_function(spec) else spec


def loss_again(choice: Any, manifest: Manifest) -> Function | None:
    """The function of a run that is reopened with its `loss`."""
    if choice is None:
        return None
    specs = loss_spec(choice, _several_outputs(manifest.config.loss)), manifest.config.loss
    given, own = (s["graph"] or s if isinstance(s, dict) and is_function(s) else s for s in specs)
    if given != own:
        raise ValueError("That is not the loss that this run was made with; start a new run for it")
    return choice if callable(choice) else None


def head_loss(spec: str | Spec | None, data: DataFacts) -> HeadLoss | None:
    """The loss, if it is one that ends the network in an output operator."""
    if spec == SIGMOID and not data.classes:
        return SigmoidOfTargets()
    return head_losses().get(spec) if isinstance(spec, str) else None


def is_for_regression(spec: str | Spec) -> bool | None:
    """None if the loss does not tell."""
    if is_function(spec):
        return None
    if isinstance(spec, dict) and spec.get("sparse_label") is False:
        return True  # its labels are rows of probabilities
    return LOSSES.create(spec if isinstance(spec, str) else spec["name"]).is_regression


def may_take_rows(spec: str | Spec | None) -> bool:
    """Whether it suits a row of whole numbers for each sample, such as tags."""
    return is_function(spec) or (spec["name"] if isinstance(spec, dict) else spec) == SIGMOID


def leaves_outputs_open(spec: str | Spec) -> bool:
    """Whether it is one of Gluon's for scores, which are then no estimates of numeric targets."""
    return isinstance(spec, dict) and not is_function(spec) and not standardizes(spec)


def standardizes(spec: str | Spec) -> bool:
    """Whether it may train on standardized targets."""
    if isinstance(spec, str):
        return LOSSES.create(spec).standardizes
    return not is_function(spec) and head_losses()[spec["name"]].error is not None


def loss_for(spec: str | Spec, data: DataFacts, output: Shape, function: Function | None) -> Loss:
    """For a network with that `output` for one sample. A `function` that could not be traced
    must be at hand."""
    if isinstance(spec, str):
        if spec not in LOSSES:
            raise MissingDefinition(f"This run's loss {spec!r} is not registered here")
        return head_loss(spec, data) or LOSSES.create(spec)
    loss, settings = Loss(), {key: value for key, value in spec.items() if key != "name"}
    loss.standardizes = standardizes(spec)
    if not is_function(spec):
        axis = data.bound_task.class_axis
        if axis and "axis" in settings_of(head_losses()[spec["name"]].gluon):
            settings.setdefault("axis", axis)
        loss.graph = traced_function(head_losses()[spec["name"]].gluon(**settings), (OUTPUT, LABEL))
    elif spec["graph"] is not None:
        with blaming("The graph of the loss"):
            loss.graph = load_json(spec["graph"])
    elif spec.get(USUAL):
        usual = data.bound_task.usual_loss(math.prod(output))
        loss.graph = _as_one_operator(usual, output, data.target_shape)
    elif function is None:
        raise MissingDefinition(
            f"This run's loss is the function {spec['name']}, whose code is not stored. Define it "
            "again, and pass it: Run.open(dir, loss=...)"
        )
    else:
        loss.graph = _as_one_operator(
            _on_one_row(function, _several_outputs(spec)), output, data.target_shape
        )
    return loss


def check_loss(loss: Loss, output: Shape, label: Shape) -> None:
    """Try it on a batch with outputs and labels of those shapes."""
    count, heads, labels = TRIAL_BATCH, heads_of(loss.graph), np.zeros((TRIAL_BATCH, *label))
    given = {OUTPUT: (count, *output), LABEL: labels.shape}
    known = {name: shape for name, shape in given.items() if name in variable_roles(heads)}
    about = f"an output of shape {given[OUTPUT]} and a label of shape {labels.shape}"
    if OUTPUT not in known:
        raise ValueError("The loss does not depend on the network's output")
    try:
        shapes = infer(heads, known)
    except ValueError as error:
        cause = str(error).partition(". The smallest input")[0]  # that is advice for images
        raise ValueError(f"The loss fails on {about}: {cause}") from None
    if [shapes[head] for head in heads] not in ([(count,)], [(count, 1)]):
        found = " and ".join(str(shapes[head]) for head in heads)
        raise ValueError(f"The loss must give one value a sample, but for {about} it gives {found}")
    outputs = np.random.default_rng(0).uniform(0.1, 0.9, given[OUTPUT]).astype(np.float32)
    others = np.concatenate([labels[:1], labels[1:] + 1])
    first = [loss.values(y, outputs, outputs, count)[0] for y in (labels, others)]
    if np.isfinite(first).all() and not np.isclose(*first):
        warn(
            f"Check the loss: one sample's value depends on the labels of others. With {about}, "
            "they may be broadcast against each other; label.reshape_like(output) lines them up."
        )


def _several_outputs(spec: str | Spec) -> list[Shape]:
    return list(map(tuple, spec.get(OUTPUTS, ()))) if isinstance(spec, dict) else []


def _on_one_row(function: Function, outputs: Sequence[Shape]) -> Function:
    """A run joins a network's several outputs in one row, and this parts them again."""

    def parting(row: Any, label: Any) -> Any:
        ends = itertools.accumulate(map(math.prod, outputs), initial=0)
        parts = (row.slice_axis(axis=1, begin=a, end=b) for a, b in itertools.pairwise(ends))
        return function([p.reshape((0, *s)) for p, s in zip(parts, outputs, strict=True)], label)

    return parting if outputs else function


class _Calling(Block):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self._call: Function = lambda *arrays: function(*arrays)  # so that it is not copied

    def forward(self, output: Any, label: Any) -> Any:
        return self._call(output, label)


def _as_one_operator(function: Function, output: Shape, label: Shape) -> Symbol:
    """For a function that cannot be traced, and so runs eagerly within each step."""
    trial = ones((TRIAL_BATCH, *output)), zeros((TRIAL_BATCH, *label))
    trial[0].attach_grad()
    with scope(True, Mode()):
        losses = function(*trial)
    if not isinstance(losses, NDArray) or losses.shape[:1] != (TRIAL_BATCH,):
        raise ValueError(
            f"The loss must give an NDArray with one value a sample, but for an output of shape "
            f"{trial[0].shape} it gives {type(losses).__name__} {getattr(losses, 'shape', '')}"
        )
    if losses._source is None:
        raise ValueError("The loss does not depend on the network's output through nd")
    return as_opaque_symbol(_Calling(function), {OUTPUT: output, LABEL: label}, is_inner=True)


def _with_settings(name: str, **settings: Any) -> str | Spec:
    name = LOSSES.resolve(name)
    known = settings_of(head_losses()[name].gluon) if name in head_losses() else {}
    parsed = parse_settings(f"The loss {name}", known, settings)
    unusual = {k: v for k, v in parsed.items() if k not in _NAMING and v != known[k].default}
    return {"name": name, **unusual} if unusual else name


def _numbered(graph: Symbol) -> Symbol:
    """With names that do not depend on what else has been traced."""
    numbers = itertools.count()

    def named(_: Node, node: Node) -> Node:
        return replace(node, name=f"(loss {next(numbers)})") if node.operator else node

    return Symbol(rebuilt(heads_of(graph), named))

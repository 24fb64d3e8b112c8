"""A block that cannot be traced, wrapped as one operator, so that a plan can still hold it."""

import contextlib
import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.devices import cpu, device_of
from workbench.backend.randomness import drawing_from
from workbench.backend.transfers import copy_to, write
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, unwrap
from workbench.eager.scopes import scope
from workbench.eager.tape import Leaf, Output, propagate
from workbench.gluon.block import Block
from workbench.gluon.parameter import Parameter, standing_in
from workbench.graph.compose import Variable
from workbench.graph.inference import only_moves_values
from workbench.graph.node import Node
from workbench.graph.symbol import Symbol, heads_of
from workbench.ops.operator import Backward, Operator, Role
from workbench.ops.plan import Mode, Plan

_ROLES: dict[str, Role] = {
    "bias": "bias",
    "gamma": "gamma",
    "beta": "beta",
    "running_mean": "mean",
    "running_var": "variance",
}


@dataclass(frozen=True, eq=False)
class OpaqueBlock(Operator):
    op_name = "Block"

    block: Block
    arguments: tuple[str, ...]
    parameters: dict[str, Parameter]
    output: Shape  # of one sample
    last: Operator | None  # the one that gives the output its values
    is_inner: bool = False  # whether other nodes come before it, which need gradients

    def inputs(self) -> dict[str, Role]:
        roles = {name: _ROLES.get(name.rpartition(".")[2], "weight") for name in self.parameters}
        return {**dict.fromkeys(self.arguments, "data"), **roles}

    def shapes(self, data: Shape, *others: Shape) -> dict[str, Shape]:
        own = {name: parameter.shape or () for name, parameter in self.parameters.items()}
        return own | {"output": (data[0], *self.output)}

    def apply(self, plan: Plan, out: Array, *inputs: Array) -> Backward:
        call = _Call(self, plan.mode)
        plan.launch(call.forward, out, plan.noise()[0], *inputs)
        return lambda d_out, *d_inputs: plan.launch(call.backward, d_out, *d_inputs)


class _Call:
    """Runs the block eagerly on the plan's arrays, and keeps the record until the way back."""

    def __init__(self, operator: OpaqueBlock, mode: Mode) -> None:
        self._operator, self._mode = operator, mode
        self._leaves: list[Leaf | None] = []
        self._result: Any = None

    def forward(self, out: Array, seed: Array, *inputs: Array) -> None:
        device, count = device_of(out), len(self._operator.arguments)
        values = *(copy_to(data, device) for data in inputs[:count]), *inputs[count:]
        # A block may write into its input, as long as no gradient has to pass through that.
        self._leaves = [
            Leaf(None) if i >= count or self._operator.is_inner else None
            for i in range(len(values))
        ]
        arrays = [NDArray(v, device, leaf) for v, leaf in zip(values, self._leaves, strict=True)]
        with (
            scope(self._mode.is_train, self._mode),
            drawing_from(np.random.default_rng(int(seed[0]))),
            standing_in(dict(zip(self._operator.parameters.values(), arrays[count:], strict=True))),
        ):
            self._result = self._operator.block(*arrays[:count])
        write(out, unwrap(self._result))

    def backward(self, d_out: Array, *d_inputs: Array) -> None:
        for leaf, target in zip(self._leaves, d_inputs, strict=True):
            if leaf is not None:
                leaf.gradient = target
            if target is not None:
                target[...] = 0
        if self._result._source is None:
            raise ValueError("The block's output does not depend on its parameters through nd")
        propagate([(self._result._source, d_out)], retain=False)


def as_opaque_symbol(
    original: Block, inputs: Mapping[str, Shape], is_inner: bool = False
) -> Symbol:
    """The graph of a private copy of the block, whose shapes one pass has settled. `inputs` has
    the name of each of its arguments, and the shape of one sample."""
    block = copy.deepcopy(original)
    block.hybridize(False)
    for parameter in block.collect_params().values():
        if parameter._copies or parameter._deferred:
            parameter.reset_ctx(cpu())
    with scope(False, Mode()), drawing_from(np.random.default_rng(0)):
        block.initialize()
        result = block(*(zeros((2, *shape), cpu()) for shape in inputs.values()))
        last = _last_operator(block, [zeros((2, *shape), cpu()) for shape in inputs.values()])
    if not isinstance(result, NDArray) or len(result) != 2:
        raise ValueError("A run needs a block that returns one NDArray, with a row for each sample")
    names = {p: name for name, p in reversed(block._by_path().items()) if p._copies}
    parameters = {name: p for p, name in reversed(names.items())}
    variables = *map(Variable, inputs), *(p._variable(name) for name, p in parameters.items())
    for parameter in parameters.values():
        parameter._copies = {}  # the plan's arrays stand in from here on
    sources = tuple(heads_of(variable)[0] for variable in variables)
    operator = OpaqueBlock(block, tuple(inputs), parameters, result.shape[1:], last, is_inner)
    return Symbol(Node(type(block).__name__, operator, sources).outputs)


def _last_operator(block: Block, batch: list[NDArray]) -> Operator | None:
    """Read from the record of a training pass, unless the block cannot train on such a batch."""
    source = None
    with contextlib.suppress(Exception), scope(True, Mode(is_train=True)):
        source = block(*batch)._source
    while isinstance(source, Output) and only_moves_values(source.step.operator):
        source = source.step.sources[0]
    return source.step.operator if isinstance(source, Output) else None

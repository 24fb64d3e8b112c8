"""The graph of an ONNX file from release 0.1.0, which did not store it.

Each operator became a few neighbouring nodes that bear its name. An operator is guessed from those,
and accepted only if translating it gives the very same nodes, so a wrong guess cannot pass.
"""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import helper, numpy_helper

from workbench.backend.arrays import Shape
from workbench.export.onnx_builder import BATCH, RULES, Builder, Tensor, is_constant
from workbench.export.onnx_graph import TRIAL_BATCHES
from workbench.graph.node import Node, Value
from workbench.ops.operator import Operator, create_operator, infer_shapes

Arrays = Mapping[str, np.ndarray]
Guess = tuple[str, dict[str, Any]]

_MOST_NODES = 12  # of one operator
_MISFIT = ValueError, TypeError, LookupError, ArithmeticError


class _Known(NamedTuple):
    node: Node
    shapes: Sequence[Shape]  # at each of the trial batch sizes

    @property
    def shape(self) -> Shape:
        return tuple(a if a == b else BATCH for a, b in zip(*self.shapes, strict=True))


def recovered(graph: Any, arrays: Arrays, shape: Shape) -> tuple[list[Value], Arrays]:
    """The heads, and the arrays that they need beyond the file's."""
    known = {
        x.name: _Known(Node(x.name), [(n, *shape) for n in TRIAL_BATCHES]) for x in graph.input
    }
    known |= {name: _Known(Node(name), [array.shape] * 2) for name, array in arrays.items()}
    heads, more = [], {}
    for scope, group in itertools.groupby(graph.node, lambda node: node.name.rpartition("/")[0]):
        nodes = list(group)
        while nodes:
            if nodes[0].op_type == "Identity" and (head := known.get("".join(nodes[0].input))):
                heads.append(Value(head.node))
                del nodes[0]
                continue
            counts = range(min(len(nodes), _MOST_NODES), 0, -1)  # two may have had one name
            found = ((n, k) for n in counts for k in _explanations(scope, nodes[:n], known, arrays))
            count, result = next(found, (0, None))
            if result is None:
                raise ValueError(
                    f"its layer {scope!r} cannot be read back. Export the run again, or give its "
                    "network"
                )
            if getattr(result.node.operator, "fix_gamma", False):
                gamma, beta = result.node.inputs[1:3]
                more[gamma.name] = np.ones_like(arrays[beta.name])
            known[nodes[count - 1].name], nodes = result, nodes[count:]
    if not heads:
        raise ValueError("it has no output")
    return heads, more


def _explanations(
    scope: str, nodes: Sequence[Any], known: Mapping[str, _Known], arrays: Arrays
) -> Iterator[_Known]:
    used = [name for node in nodes for name in node.input if name in known]
    names = [name for name in used if not is_constant(name)]
    distinct = list(dict.fromkeys(names))
    constants = [arrays[name] for name in used if name in arrays and is_constant(name)]
    wanted = _spelling(nodes, arrays)
    guesses: list[Guess] = []
    with contextlib.suppress(*_MISFIT):
        guesses.extend(_guesses(nodes, [known[name].shape for name in names], constants))
    for (kind, attributes), order in itertools.product(guesses if names else (), (names, distinct)):
        with contextlib.suppress(*_MISFIT):
            operator = create_operator(kind, attributes)
            inputs = [(name, known[name]) for name in order]
            if attributes.get("fix_gamma"):
                gamma = f"{scope}_gamma"
                inputs.insert(1, (gamma, _Known(Node(gamma), inputs[1][1].shapes)))
            result = _applied(scope, operator, [source for _, source in inputs])
            add = Builder()
            RULES[kind](add, operator, result.shape, *(Tensor(n, k.shape) for n, k in inputs))
            own = {tensor.name: numpy_helper.to_array(tensor) for tensor in add.constants}
            if _spelling(add.nodes, own) == wanted:
                yield result


def _applied(name: str, operator: Operator, inputs: Sequence[_Known]) -> _Known:
    given = zip(*(source.shapes for source in inputs), strict=True)
    shapes = [
        infer_shapes(operator, dict(zip(operator.inputs(), each, strict=True)))["output"]
        for each in given
    ]
    return _Known(Node(name, operator, tuple(Value(source.node) for source in inputs)), shapes)


def _spelling(nodes: Sequence[Any], arrays: Arrays) -> list[Any]:
    """What the nodes compute, whatever they and their constants are named."""
    places = {node.name: place for place, node in enumerate(nodes)}

    def source(name: str) -> Any:
        if name in arrays and is_constant(name):
            return "constant", arrays[name].tolist()
        return places.get(name, name)

    return [(node.op_type, _attributes(node), list(map(source, node.input))) for node in nodes]


def _attributes(node: Any) -> dict[str, Any]:
    return {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}


def _guesses(
    nodes: Sequence[Any], shapes: Sequence[Shape], constants: Sequence[np.ndarray]
) -> Iterator[Guess]:
    kinds = {node.op_type for node in nodes}
    said = {name: value for node in nodes for name, value in _attributes(node).items()}
    numbers = [float(constant) for constant in constants if not constant.ndim]
    lists = [tuple(constant.tolist()) for constant in constants if constant.ndim == 1]
    either = False, True
    if kinds & {"Gemm", "MatMul"}:
        size = shapes[0 if "MatMul" in kinds else 1][0]  # there, the weight is transposed first
        dense = {"num_hidden": size, "no_bias": len(shapes) == 2, "flatten": "Gemm" in kinds}
        yield "FullyConnected", dense
    if "kernel_shape" in said:
        pad = said["pads"][:2] if "pads" in said else lists[0][2:4]
        window = {"kernel": said["kernel_shape"], "stride": said["strides"], "pad": pad}
        if "Conv" in kinds:
            filters = {"num_filter": shapes[1][0], "num_group": said["group"]}
            rest = {"dilate": said["dilations"], "no_bias": len(shapes) == 2}
            yield "Convolution", window | filters | rest
        for kind, rounding, counts in itertools.product(
            ("max", "avg", "sum"), ("valid", "full"), (None, False)
        ):
            how = {"pool_type": kind, "pooling_convention": rounding, "count_include_pad": counts}
            yield "Pooling", window | how
    for kind in ("max", "avg"):
        yield "Pooling", {"kernel": (1, 1), "global_pool": True, "pool_type": kind}
    if "BatchNormalization" in kinds:
        yield "BatchNorm", {"eps": said["epsilon"], "fix_gamma": len(shapes) == 4}
    if "LRN" in kinds:
        factors = {"alpha": said["alpha"], "beta": said["beta"], "knorm": said["bias"]}
        yield "LRN", {"nsize": said["size"]} | factors
    for kind in ("relu", "sigmoid", "tanh", "softrelu", "softsign"):
        yield "Activation", {"act_type": kind}
    for kind in ("leaky", "prelu", "elu", "selu", "gelu"):
        yield "LeakyReLU", {"act_type": kind, "slope": said.get("alpha", 0.25)}
    for kind in ("softmax", "log_softmax"):
        yield kind, {"axis": said.get("axis", -1), "temperature": next(iter(numbers), None)}
    yield "Concat", {"num_args": len(shapes), "dim": said.get("axis", 1)}
    yield "add_n", {"num_args": len(shapes)}
    yield "transpose", {"axes": said.get("perm", ())}
    yield from ((kind, {}) for kind in ("Flatten", "elemwise_add", *RULES))
    if lists:
        yield "Reshape", {"shape": lists[0]}
        for kind, keeps in itertools.product(("sum", "mean", "max", "min", "norm"), either):
            yield kind, {"axis": lists[0], "keepdims": keeps}
    if "Clip" in kinds:
        yield "clip", {"a_min": numbers[0], "a_max": numbers[1]}
    if numbers:
        yield from ((kind, {"scalar": numbers[0]}) for kind in RULES if kind.endswith("_scalar"))

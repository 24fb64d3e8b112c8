"""What MXNet's graphs mean in our terms: those of old versions, and of recurrent layers."""

from dataclasses import replace

from workbench.base.settings import Setting
from workbench.formats.graph_json import VARIABLE, Link, NodeRecord

_ANNOTATIONS = "lr_mult", "wd_mult", "ctx_group", "force_mirroring", "mirror_stage"
_STATISTICS = "moving_mean", "moving_var"
_WINDOW = "kernel", "stride"
_FIRST_WITH_NEGATIVE_AXES = 905

MAY_ROUND_UP = "__may_round_up__"
"""Marks pooling from the months in which MXNet went from rounding its size up to rounding down."""


def upgraded(records: list[NodeRecord], heads: list[Link]) -> tuple[list[NodeRecord], list[Link]]:
    nodes: list[NodeRecord] = []
    places: list[int] = []
    states = _zero_states(records, heads)
    for index, record in enumerate(records):
        inputs = [Link(places[node], output) for node, output in record.inputs]
        if index in states:
            places.append(-1)
            continue
        for slot, (node, _) in enumerate(record.inputs):
            if node in states:
                nodes += _zeros_for_batch(records[node], inputs[0], len(nodes))
                inputs[slot] = Link(len(nodes) - 1)
        if record.op in ("BatchNorm", "BatchNorm_v1") and len(inputs) == 3:
            inputs += Link(len(nodes)), Link(len(nodes) + 1)
            nodes += (NodeRecord(VARIABLE, f"{record.name}_{s}", {}, ()) for s in _STATISTICS)
        places.append(len(nodes))
        nodes.append(replace(record, attributes=_attributes(record), inputs=tuple(inputs)))
    return nodes, [Link(places[node], output) for node, output in heads]


def _zero_states(records: list[NodeRecord], heads: list[Link]) -> set[int]:
    """The first states of Gluon's recurrent layers, whose batch size MXNet infers backwards."""
    uses = (record.inputs[: 2 if record.op == "RNN" else None] for record in records)
    otherwise_used = {link.node for links in (heads, *uses) for link in links}
    return {i for i, record in enumerate(records) if record.op == "_zeros"} - otherwise_used


def _zeros_for_batch(zeros: NodeRecord, data: Link, first: int) -> list[NodeRecord]:
    """Nodes, numbered from `first`, that make those zeros from the layer's data."""
    layers, _, units = Setting("shape", tuple).parse(zeros.attributes.get("shape", ()))
    corner = {"begin": "(0, None, 0)", "end": "(1, None, 1)"}
    return [
        NodeRecord("slice", f"{zeros.name}_batch", corner, (data,)),
        NodeRecord("zeros_like", f"{zeros.name}_column", {}, (Link(first),)),
        NodeRecord("tile", zeros.name, {"reps": str((layers, 1, units))}, (Link(first + 1),)),
    ]


def for_input(key: str) -> tuple[str, str] | None:
    """The input and the annotation that an operator's key such as "weight_lr_mult" means."""
    for name in _ANNOTATIONS:
        if key.endswith(f"_{name}"):
            return key.removesuffix(f"_{name}"), f"__{name}__"
    return None


def _attributes(record: NodeRecord) -> dict[str, str]:
    given = {f"__{k}__" if k in _ANNOTATIONS else k: v for k, v in record.attributes.items()}
    if record.op in ("argmax", "argmin") and record.version < _FIRST_WITH_NEGATIVE_AXES:
        given = {key: value for key, value in given.items() if (key, value) != ("axis", "-1")}
    if record.op in ("zeros_like", "ones_like"):
        given.pop("dtype", None)  # GluonCV writes one, which MXNet disregards
    if record.op == "Pooling" and record.has_param and "pooling_convention" not in given:
        if "global_pool" in given:
            return given | {MAY_ROUND_UP: "True"}
        return given | {"pooling_convention": _oldest_convention(record)}
    return given


def _oldest_convention(pooling: NodeRecord) -> str:
    """It rounded up, but never began a window beyond the image."""
    kernel, stride = (Setting(k, tuple).parse(pooling.attributes.get(k, 1)) for k in _WINDOW)
    if max(stride, default=1) <= min(kernel, default=1):
        return "full"
    if set(kernel) == {1}:
        return "valid"
    raise ValueError(f"{pooling.name} is early pooling whose stride exceeds its kernel")

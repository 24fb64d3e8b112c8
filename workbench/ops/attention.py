"""Scaled dot-product attention."""

from typing import Any

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import attention, movement
from workbench.base.settings import check_range
from workbench.ops.dropout import Dropout
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan


@defines("Attention")
class Attention(Operator):
    """softmax(query·keyᵀ/√d)·value, for each of `num_heads` equal shares d of the width.

    All three are (batch, steps, width). With `causal`, no query sees a later key; the last query
    is at the last key. `use_valid_length` adds an input with each sample's number of keys.
    `use_mask` adds one of (batch, keys) or (batch, queries, keys), whose zeros hide keys, and whose
    batch may be 1. A query that sees no key gives zeros. Training drops a share `p` of the weights.
    `output_weights` adds them as an output of (batch, heads, queries, keys), before the dropout.

    Args:
        query: What each step looks for.
        key: What each step offers to be found by.
        value: What each step gives when it is found.
        valid_length: Each sample's number of keys.
        mask: Zeros for the keys to hide.
        num_heads: The number of heads, which must divide the widths.
        causal: Whether later keys are hidden.
        p: The share of the weights that training drops.
        use_valid_length: Whether there is a `valid_length`.
        use_mask: Whether there is a `mask`.
        output_weights: Whether the weights are a second output.
    """

    _selectors = "valid_length", "mask"

    num_heads: int = 1
    causal: bool = False
    p: float = 0.0
    use_valid_length: bool = False
    use_mask: bool = False
    output_weights: bool = False

    def __post_init__(self) -> None:
        check_range("num_heads", self.num_heads, at_least=1)
        check_range("p", self.p, at_least=0, below=1)

    def inputs(self) -> dict[str, Role]:
        optional = ["valid_length"] * self.use_valid_length + ["mask"] * self.use_mask
        return dict.fromkeys(["query", "key", "value", *optional], "data")

    def shapes(self, query: Shape, key: Shape, value: Shape, *hiding: Shape) -> dict[str, Shape]:
        for name, shape in ("query", query), ("key", key), ("value", value):
            if len(shape) != 3:
                raise ValueError(f"its {name} must be (batch, steps, width), not {shape}")
            if shape[2] % self.num_heads:
                raise ValueError(f"{self.num_heads} heads cannot share a width of {shape[2]}")
        (batch, queries, width), keys = query, key[1]
        masks = [(n, *rest) for n in (batch, 1) for rest in ((keys,), (queries, keys))]
        if self.use_mask and hiding[-1] not in masks:
            raise ValueError(f"its mask must have shape {masks[0]} or {masks[1]}, not {hiding[-1]}")
        return {
            "key": (batch, keys, width),
            "value": (batch, keys, value[2]),
            "valid_length": (batch,),
            "output": (batch, queries, value[2]),
            "weights": (batch, self.num_heads, queries, keys),
        }

    def apply(self, plan: Plan, out: Array, *arrays: Array) -> Backward:
        given = dict(zip([*self._output_names()[1:], *self.inputs()], arrays, strict=True))
        query, key, value = given["query"], given["key"], given["value"]
        (batch, queries, width), heads = query.shape, self.num_heads
        like, scale = ((batch * heads, queries, key.shape[1]), out.dtype), (heads / width) ** 0.5
        weights, hiding = plan.empty(*like), (given.get("valid_length"), given.get("mask"))
        plan.launch(attention.compare, weights, query, key)
        plan.launch(attention.softmax, weights, heads, scale, self.causal, *hiding)
        if self.output_weights:
            plan.launch(movement.copy, given["weights"], weights)
        kept, undo_dropout = Dropout(p=self.p).applied(plan, weights)
        plan.launch(attention.mix, out, kept, value, False)

        def backward(d_out: Array, *gradients: Array) -> None:
            d = dict(zip(given, gradients, strict=True))
            if d_out is None:
                d_out = plan.empty(out.shape, out.dtype)
                plan.launch(movement.fill, d_out, 0.0)
            if d["value"] is not None:
                plan.launch(attention.mix, d["value"], kept, d_out, True)
            d_kept = plan.empty(*like)
            plan.launch(attention.compare, d_kept, d_out, value)
            d_scores = undo_dropout(d_kept)
            if d.get("weights") is not None:
                arriving = plan.empty(*like)
                plan.launch(movement.copy, arriving, d["weights"])
                plan.launch(movement.add_to, d_scores, arriving)
            plan.launch(attention.softmax_gradient, d_scores, weights, scale)
            if d["query"] is not None:
                plan.launch(attention.mix, d["query"], d_scores, key, False)
            if d["key"] is not None:
                plan.launch(attention.mix, d["key"], d_scores, query, True)
            for name in self._selectors:
                if d.get(name) is not None:
                    plan.launch(movement.fill, d[name], 0.0)

        return backward

    def _output_names(self) -> tuple[str, ...]:
        return ("output", "weights") if self.output_weights else ("output",)

    def _output_dtype(self, *inputs: Any) -> Any:
        return inputs[0]

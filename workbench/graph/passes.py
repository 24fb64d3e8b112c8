"""Walks a graph forward and backward, launching its operators' kernels."""

from collections.abc import Collection, Mapping, Sequence

from workbench.backend.arrays import Array
from workbench.backend.reference import movement
from workbench.graph.dtypes import gradient_dtype, infer_dtypes, with_casts
from workbench.graph.node import Node, Value, in_order
from workbench.graph.propagation import Key, key_of
from workbench.graph.rewrite import optimize
from workbench.graph.shapes import infer
from workbench.ops.operator import Backward, has_gradient
from workbench.ops.plan import Plan


class ForwardPass:
    """Launches the forward kernels on `plan`, and remembers the way back. The shapes and dtypes of
    all values follow from those of `variables`."""

    def __init__(self, plan: Plan, heads: Sequence[Value], variables: Mapping[str, Array]) -> None:
        self._plan = plan
        given = {name: array.dtype for name, array in variables.items()}
        self._heads = optimize(with_casts(heads, given))
        shapes = infer(self._heads, {name: array.shape for name, array in variables.items()})
        dtypes = infer_dtypes(self._heads, given).of_values
        self._backwards: dict[Node, Backward] = {}
        self._values: dict[Value, Array] = {}
        values = self._values
        for node in in_order(self._heads):
            if node.operator is None:
                values[Value(node)] = variables[node.name]
            else:
                values |= {
                    value: plan.empty(shapes[value], dtypes[value]) for value in node.outputs
                }
                arrays = (values[value] for value in (*node.outputs, *node.inputs))
                self._backwards[node] = node.operator.apply(plan, *arrays)
        self.outputs = [values[head] for head in self._heads]

    def backward(
        self,
        gradients: Mapping[str, Array],
        head_gradients: Sequence[Array | None],
        accumulate: Collection[str] = (),
    ) -> None:
        """Launch the kernels that write `gradients`, or add to those named in `accumulate`.

        `head_gradients` has one entry per output; a loss needs none. Nothing is computed for
        a node that leads to none of `gradients`. That of an integer variable is 0.
        """
        needed = self._leading_to(gradients)
        sums = _GradientSums(self._plan, gradients, accumulate)
        for head, gradient in zip(self._heads, head_gradients, strict=True):
            if gradient is not None and key_of(head) in needed:
                self._plan.launch(movement.copy, sums.term_for(head, self._values[head]), gradient)
                sums.add_up()
        for node, backward in reversed(self._backwards.items()):
            arriving = [None if node.is_loss else sums.totals.get(value) for value in node.outputs]
            if Value(node) in needed and (node.is_loss or any(a is not None for a in arriving)):
                terms = [
                    sums.term_for(source, self._values[source]) if wanted else None
                    for source, wanted in zip(node.inputs, _wanted(node, needed), strict=True)
                ]
                backward(*arriving, *terms)
                sums.add_up()
        for name, gradient in gradients.items():
            if name not in sums.totals:
                self._plan.launch(movement.fill, gradient, 0.0)

    def _leading_to(self, variables: Collection[str]) -> set[Key]:
        needed: set[Key] = set()
        for value, array in self._values.items():
            is_learned = value.name in variables and array.dtype.kind == "f"
            if any(_wanted(value.node, needed)) if value.operator else is_learned:
                needed.add(key_of(value))
        return needed


class _GradientSums:
    """A value's first gradient is written in place; any further one is added to it."""

    def __init__(self, plan: Plan, targets: Mapping[str, Array], started: Collection[str]) -> None:
        self._plan = plan
        self._targets = targets
        self._terms: list[tuple[Array, Array]] = []
        self.totals: dict[Key, Array] = {name: targets[name] for name in started}

    def term_for(self, value: Value, array: Array) -> Array:
        key, like = key_of(value), (array.shape, gradient_dtype(array.dtype))
        if key in self.totals:
            self._terms.append((self.totals[key], self._plan.empty(*like)))
            return self._terms[-1][1]
        self.totals[key] = self._targets[key] if isinstance(key, str) else self._plan.empty(*like)
        return self.totals[key]

    def add_up(self) -> None:
        while self._terms:
            self._plan.launch(movement.add_to, *self._terms.pop())


def _wanted(node: Node, needed: Collection[Key]) -> list[bool]:
    """For each input, whether its gradient both exists and is needed."""
    if node.operator is None or node.operator._stops_gradients:
        return [False] * len(node.inputs)
    roles = node.operator.inputs().values()
    return [
        has_gradient(role) and key_of(source) in needed
        for source, role in zip(node.inputs, roles, strict=True)
    ]

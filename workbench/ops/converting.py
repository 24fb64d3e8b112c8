"""Running an operator on copies of its arrays in another form."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from workbench.backend.arrays import Array, Shape
from workbench.backend.program import Kernel
from workbench.backend.reference import movement
from workbench.ops.operator import Backward
from workbench.ops.plan import Plan


class Form(NamedTuple):
    """By default, only another shape. Both kernels take their target, their source and `how`.
    `back` must be the transpose of `there`, so that each gives the other's gradient."""

    shape: Shape
    there: Kernel = movement.copy
    back: Kernel = movement.copy
    how: tuple[Any, ...] = ()


def in_forms(
    forms: Sequence[Form | None], apply: Callable[..., Backward], plan: Plan, *arrays: Array
) -> Backward:
    """Call `apply` for one output and its inputs. Each array that has a form is converted."""

    def stand_ins(originals: Sequence[Array]) -> list[tuple[Array, Array, Form | None]]:
        pairs = zip(originals, itertools.chain(forms, itertools.repeat(None)), strict=False)
        return [
            (a, a, None)
            if a is None or form is None
            else (a, plan.empty(form.shape, a.dtype), form)
            for a, form in pairs
        ]

    def there(original: Array, stand_in: Array, form: Form | None) -> Array:
        if form:
            plan.launch(form.there, stand_in, original, *form.how)
        return stand_in

    def back(original: Array, stand_in: Array, form: Form | None) -> None:
        if form:
            plan.launch(form.back, original, stand_in, *form.how)

    out, *inputs = stand_ins(arrays)
    way_back = apply(plan, out[1], *(there(*each) for each in inputs))
    back(*out)

    def backward(*gradients: Array) -> None:
        d_out, *d_inputs = stand_ins(gradients)
        way_back(there(*d_out), *(each[1] for each in d_inputs))
        for each in d_inputs:
            back(*each)

    return backward

"""Cases for the tape."""

import numpy as np

import workbench as wb
from golden import operators, sequences

KEYS = [1, (1, 2), np.s_[1:3], np.s_[::-1, None, 1], np.s_[..., -1], [0, 3, 0], np.s_[1:, [2, 2]]]
KEYS += [([0, 0, -1], [1, 1, 2]), np.array([True, False, True, True])]
"""Subscripts of a 4×3 array, some of which read an element twice."""


def taped(case, device, dtype="float32"):
    """The outputs and the gradients, after one pass there and back on the tape."""
    values = case.values(case.symbol(wb))
    arrays = {name: wb.nd.array(array, device, dtype) for name, array in values.items()}
    for array in arrays.values():
        array.attach_grad()
    with wb.autograd.record(case.is_train):
        output = operators.function(wb.nd, case.operator)(*arrays.values(), **case.attributes)
        if isinstance(case, sequences.AllOutputs):
            output = sequences.in_a_row(wb.nd, output if isinstance(output, list) else [output])
        elif isinstance(output, list):
            output = operators.joined(wb.nd, output)
    weights = np.random.default_rng(0).normal(size=output.shape)
    output.backward(wb.nd.array(weights, device, output.dtype))
    assert output.context == device
    return {"output": output.asnumpy()} | {name: a.grad.asnumpy() for name, a in arrays.items()}

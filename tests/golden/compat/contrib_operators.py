"""Interleaved attention, quantization, histograms and the small operators of `contrib`."""

import numpy as np

from golden.compat.detection import outputs_of
from golden.operators import ROWS, Values, cases, each, grid

HEADS = {"heads": 2}

SMOOTH_CASES = [
    *cases("_contrib_interleaved_matmul_selfatt_qk", [(3, 2, 12)], HEADS),
    *cases("_contrib_interleaved_matmul_selfatt_valatt", [(3, 2, 12), (4, 3, 3)], HEADS),
    *cases("_contrib_interleaved_matmul_encdec_qk", [(2, 3, 4), (4, 3, 8)], HEADS),
    *cases("_contrib_interleaved_matmul_encdec_valatt", [(3, 2, 8), (4, 5, 3)], HEADS),
    *cases("_contrib_div_sqrt_dim", [ROWS]),
    *cases("_contrib_quadratic", [ROWS], {"a": 2, "b": -1, "c": 0.5}),
]
CASES = [
    *SMOOTH_CASES,
    *each("_contrib_round_ste _contrib_sign_ste", [Values((5,), (-1.5, -0.2, 0, 0.5, 2.7))]),
    *cases("_contrib_gradientmultiplier", [ROWS], {"scalar": -0.5}),
    *cases("_contrib_index_array", [(2, 3, 2)], {}, {"axes": (-1, 1)}, is_train=False),
]


def bytes_and_back(mx):
    """MXNet's MKL-DNN kernel starts each range of uint8 at 0, and gives the floats a scale that is
    half a step off that of its own kernel. So those are compared as the bytes that they become."""
    found = {}
    for kind, low in (("uint8", 0), ("int8", -1)):
        values = np.random.RandomState(0).uniform(low, 3, ROWS)
        outputs = mx.nd.contrib.quantize(*map(mx.nd.array, (values, [low], [3])), out_type=kind)
        floats = mx.nd.contrib.dequantize(*outputs)
        again = mx.nd.contrib.quantize(floats, *outputs[1:], out_type=kind)[0]
        found |= {f"{kind} {i}": array.asnumpy() for i, array in enumerate([*outputs, again])}
    return found


def histograms(mx):
    values = np.random.RandomState(0).normal(size=(8, 5))
    by_edges = outputs_of(mx, mx.nd.histogram, values, [-1, 0, 0.2, 9])
    return by_edges | outputs_of(mx, mx.nd.histogram, values, bins=4, range=(-1, 1.5))


def closeness(mx):
    a, b = mx.nd.array([1, 100, np.nan]), mx.nd.array([1.01, 100.5, np.nan])
    choices = grid(rtol=[0, 0.006], atol=[0, 0.02], equal_nan=[False, True])
    return {"close": np.ravel([mx.nd.contrib.allclose(a, b, **c).asnumpy() for c in choices])}


def chosen_rows(mx):
    old, new = mx.nd.arange(8).reshape((4, 2)), mx.nd.array([[-1, -2], [-3, -4]])
    old.attach_grad(), new.attach_grad()
    with mx.autograd.record():
        copied = mx.nd.contrib.index_copy(old, mx.nd.array([3, 0], dtype="int64"), new)
        kept = mx.nd.contrib.boolean_mask(copied, mx.nd.array([1, 0, 2, 1]))
    kept.backward(mx.nd.arange(1, 7).reshape((3, 2)))
    return {"kept": kept.asnumpy(), "old": old.grad.asnumpy(), "new": new.grad.asnumpy()}


SCRIPTS = [bytes_and_back, histograms, closeness, chosen_rows]
IN_SCRIPTS = ["_histogram", "_contrib_allclose", "_contrib_index_copy"]
IN_SCRIPTS += ["_contrib_quantize", "_contrib_dequantize"]

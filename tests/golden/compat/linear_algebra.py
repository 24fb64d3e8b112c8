"""Products, factorizations and parts of matrices."""

import numpy as np

from golden.compat.detection import given
from golden.operators import Values, cases, each, grid

_ROOTS = np.random.RandomState(0).normal(size=(2, 3, 3))
DEFINITE = _ROOTS @ _ROOTS.swapaxes(1, 2) + np.eye(3)
SQUARES, BOTH = given(_ROOTS + 3 * np.eye(3)), [False, True]
SIDES = grid(transpose=BOTH, lower=BOTH, alpha=[0.7])

SMOOTH_CASES = [
    *cases("_linalg_gemm", [(2, 3, 4), (2, 4, 2), (2, 3, 2)], {"alpha": 2, "beta": -0.5}),
    *cases("_linalg_gemm", [(4, 2, 3), (4, 2, 2), (3, 2, 2)], {"transpose_a": True, "axis": 0}),
    *cases("_linalg_gemm2", [(3, 3), (3, 3)], *grid(transpose_a=BOTH, transpose_b=BOTH, alpha=[3])),
    *cases("_linalg_syrk", [(2, 3, 2)], *grid(transpose=BOTH, alpha=[0.5])),
    *each("_linalg_trmm _linalg_trsm", [SQUARES, (2, 3, 2)], *SIDES),
    *each(
        "_linalg_trmm _linalg_trsm", [SQUARES, (2, 2, 3)], *(s | {"rightside": True} for s in SIDES)
    ),
    *cases("_linalg_potri", [SQUARES], *grid(lower=BOTH)),
    *each("_linalg_inverse _linalg_det _linalg_sumlogdiag", [SQUARES]),
    *each("_linalg_det _linalg_sumlogdiag", [Values((2, 2), "positive")]),
    *cases("_linalg_gelqf", [(2, 2, 3)]),
    *cases("_linalg_extractdiag", [(2, 3, 3)], *grid(offset=[-1, 0, 2])),
    *cases("_linalg_makediag", [(2, 3)], *grid(offset=[-1, 0, 2])),
    *cases("_linalg_extracttrian", [(2, 4, 4)], {"lower": False}, *grid(offset=[-1, 0, 1])),
    *cases("_linalg_maketrian", [(6,)], {"lower": False}, *grid(offset=[-1, 0, 1])),
]
CASES = [
    *SMOOTH_CASES,
    *cases("_linalg_potrf", [given(DEFINITE)], *grid(lower=BOTH)),  # its gradient is symmetric
]


def two_outputs(mx):
    """Both outputs get a gradient."""
    found, generator = {}, np.random.RandomState(1)
    inputs = {"gelqf": _ROOTS[:, :2], "syevd": DEFINITE, "slogdet": _ROOTS}
    for name, values in inputs.items():
        matrices = mx.nd.array(values, dtype="float64")
        matrices.attach_grad()
        with mx.autograd.record():
            outputs = getattr(mx.nd.linalg, name)(matrices)
        heads = [mx.nd.array(generator.normal(size=o.shape), dtype="float64") for o in outputs]
        mx.autograd.backward(list(outputs), heads)
        found |= {f"{name} {i}": a.asnumpy() for i, a in enumerate([*outputs, matrices.grad])}
    return found


def column_products(mx):
    """MXNet has no gradient for this."""
    matrices = map(mx.nd.array, (_ROOTS[0, :2], _ROOTS[0, 2:], _ROOTS[1]))
    return {"product": mx.nd.khatri_rao(*matrices).asnumpy()}


SCRIPTS = [two_outputs, column_products]
IN_SCRIPTS = ["khatri_rao", "_linalg_syevd", "_linalg_slogdet"]

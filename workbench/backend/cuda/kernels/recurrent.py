"""Recurrent layers. Each step is one product and one formula."""

from collections.abc import Callable
from typing import Any

from workbench.backend.arrays import Array
from workbench.backend.cuda.cublas import multiply_finely
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.formula import trace
from workbench.backend.packing import packed
from workbench.backend.program import Kernel
from workbench.backend.reference import formulas, recurrent
from workbench.backend.reference.recurrent import Parts, Sweep, parts


@overrides(recurrent.forward)
def forward(
    program: CudaProgram,
    out: Array,
    gates: Array,
    before: Array,
    memory: Array,
    weight: Array,
    bias: Array,
    lengths: Array | None,
    sweep: Sweep,
    *states: Array,
) -> None:
    size, now, reach = weight.shape[1], [s[sweep.layer] for s in states], sweep.reach(lengths, out)
    gates, weight = sweep.in_order(gates), packed(program, weight)
    share = program.scratch(gates.shape[1:])
    written = sweep.own_columns(out, size), sweep.in_order(before), sweep.in_order(memory)
    by_gate = [parts(array, size) for array in (gates, share, bias)]
    add_step = _stepper(program, _biased_step, sweep.mode, written, *by_gate, now, reach)
    for t in range(len(gates)):
        multiply_finely(program, share, now[0], weight.T)
        add_step(t)


@overrides(recurrent.gradient)
def gradient(
    program: CudaProgram,
    d_gates: Array,
    d_recurrent: Array,
    d_out: Array,
    gates: Array,
    before: Array,
    memory: Array,
    weight: Array,
    lengths: Array | None,
    sweep: Sweep,
    *d_states: Array,
) -> None:
    reach, d_now = sweep.reach(lengths, d_out), [d_state[sweep.layer] for d_state in d_states]
    size, weight, d_shares = weight.shape[1], packed(program, weight), sweep.in_order(d_recurrent)
    wide = (parts(sweep.in_order(array), size) for array in (d_gates, d_recurrent, gates))
    narrow = sweep.own_columns(d_out, size), sweep.in_order(before), sweep.in_order(memory)
    add_step = _stepper(program, recurrent.step_back, sweep.mode, *wide, *narrow, d_now, reach)
    for t in reversed(range(len(d_shares))):
        add_step(t)
        multiply_finely(program, d_now[0], d_shares[t], weight, add=True)


def _biased_step(
    mode: str, written: Any, gates: Parts, shares: Parts, biases: Parts, states: Parts, reach: Parts
) -> None:
    out, before, memory = written
    biased = [share + bias for share, bias in zip(shares, biases, strict=True)]
    recurrent.step(mode, out, before, memory, gates, biased, states, states, reach)


def _stepper(program: CudaProgram, kernel: Kernel, *args: Any) -> Callable[[int], None]:
    """Traces once, and gives what appends one step. Arrays with three axes have the steps first."""
    *how, arrays = trace(kernel, *args)
    return lambda t: program.add(
        formulas.evaluate, *how, *(a[t] if a.ndim == 3 else a for a in arrays)
    )

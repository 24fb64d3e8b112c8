"""Softmax over the rows of a matrix, and the gradient of its cross-entropy."""

from workbench.backend.arrays import Array
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import softmax


@overrides(softmax.forward, when=lambda out, scores, axis: (out.ndim, axis) == (2, 1))
def forward(program: CudaProgram, out: Array, scores: Array, axis: int) -> None:
    rows, classes = out.shape
    with packed_output(program, out) as result:
        block = (32 if classes <= 256 else 256,)
        program.launch("softmax.forward", (rows,), block, result, packed(program, scores), classes)


@overrides(softmax.loss_gradient, when=lambda d, p, labels, axis, *_: (d.ndim, axis) == (2, 1))
def loss_gradient(
    program: CudaProgram,
    d_scores: Array,
    probabilities: Array,
    labels: Array,
    axis: int,
    scale: float,
    smoothing: float,
) -> None:
    count, classes = d_scores.size, d_scores.shape[1]
    targets = 1.0 - smoothing, smoothing / max(classes - 1, 1)
    with packed_output(program, d_scores) as result:
        arrays = result, packed(program, probabilities), packed(program, labels)
        numbers = count, classes, float(scale), *targets
        program.launch_each("softmax.loss_gradient", count, *arrays, *numbers)

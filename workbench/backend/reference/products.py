"""Products of matrices, and of stacks of them."""

from workbench.backend.arrays import Array, Shape


def matmul(out: Array, left: Array, right: Array) -> None:
    """All three have the same leading axes."""
    out[...] = left @ right


def of_reshaped(
    out: Array, left: Array, right: Array, sides: Shape, flips: tuple[bool, ...]
) -> None:
    """`sides` are the number of products, and their rows, depth and columns. `flips` tells of each
    factor whether it is stored transposed."""
    a, b = factors(left, right, sides, flips)
    out[...] = (a @ b).reshape(out.shape)


def factors(left: Array, right: Array, sides: Shape, flips: tuple[bool, ...]) -> list[Array]:
    count, rows, depth, columns = sides
    return [
        a.reshape(count, width, height).swapaxes(1, 2) if flip else a.reshape(count, height, width)
        for a, flip, height, width in zip(
            (left, right), flips, (rows, depth), (depth, columns), strict=True
        )
    ]

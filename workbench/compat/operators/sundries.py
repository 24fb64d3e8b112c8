"""Small operators of MXNet's `contrib` that belong to no family."""

from typing import Any, NoReturn

import numpy as np

from workbench import nd, sym
from workbench.backend.arrays import Array, Shape, library_of
from workbench.base.errors import MXNetValueError, Unsupported
from workbench.compat.namespaces import add, adds_to
from workbench.compat.operators.routine import Routine, check_sides
from workbench.eager.ndarray import NDArray
from workbench.ops.array_operator import FormulaOperator
from workbench.ops.operator import axis_in, defines


@defines("_contrib_quadratic")
class Quadratic(FormulaOperator):
    """a·x² + b·x + c.

    Args:
        data: The values of x.
        a: The factor of the square.
        b: The factor of x.
        c: The constant.
    """

    _takes_integers = False

    a: float = 0.0
    b: float = 0.0
    c: float = 0.0

    def forward(self, data: Array) -> Array:
        return (self.a * data + self.b) * data + self.c

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return (2 * self.a * data + self.b) * d_out


@defines("_contrib_gradientmultiplier")
class GradientMultiplier(Routine):
    """Changes nothing on the way there, and scales the gradient on the way back.

    Args:
        data: Any array.
        scalar: The factor. A negative one reverses the gradient, as in domain adaptation.
        is_int: MXNet's note of how `scalar` was written. It has no effect.
    """

    scalar: float = 1.0
    is_int: bool = True

    def forward(self, data: Array) -> Array:
        return data

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return self.scalar * d_out


@defines("_contrib_allclose")
class AllClose(Routine):
    """1 if |a - b| ≤ atol + rtol·|b| everywhere, and otherwise 0.

    Args:
        a: An array.
        b: Another of the same shape.
        rtol: The relative tolerance.
        atol: The absolute tolerance.
        equal_nan: Whether NaN is close to NaN.
    """

    _takes_integers = True
    _inputs = "a", "b"

    rtol: float = 1e-5
    atol: float = 1e-8
    equal_nan: bool = True

    def shapes(self, a: Shape, b: Shape) -> dict[str, Shape]:
        return {"b": a, "output": (1,)}

    def forward(self, a: Array, b: Array) -> Array:
        return np.isclose(a, b, self.rtol, self.atol, self.equal_nan).all()

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(np.uint8)


@defines("_contrib_index_array")
class IndexArray(Routine):
    """The position of each element, along a new last axis, as int64.

    Args:
        data: Any array. Only its shape matters.
        axes: The axes whose positions are wanted, by default all.
    """

    _takes_integers = True

    axes: Shape | None = None

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": (*data, len(self._axes(data)))}

    def forward(self, data: Array) -> Array:
        positions = library_of(data).indices(data.shape)
        return np.stack([positions[axis] for axis in self._axes(data.shape)], axis=-1)

    def _axes(self, data: Shape) -> list[int]:
        return [axis_in(data, axis) for axis in self.axes or range(len(data))]

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(np.int64)


@defines("_contrib_index_copy")
class IndexCopy(Routine):
    """A copy of an array in which some rows are replaced.

    Args:
        old_tensor: The array.
        index_vector: The numbers of the rows. Of two that are the same, the later one counts.
        new_tensor: A new row for each of them.
    """

    _on_host = _takes_integers = _moves_values = True
    _inputs = "old_tensor", "index_vector", "new_tensor"
    _selectors = ("index_vector",)

    def shapes(self, old: Shape, index: Shape, new: Shape) -> dict[str, Shape]:
        check_sides("index_vector", index, "rows")
        return {"new_tensor": (*index, *old[1:]), "output": old}

    def forward(self, old: Array, index: Array, new: Array) -> Array:
        rows, sources = self._replacements(index, len(old))
        out = old.astype(np.result_type(old, new))
        out[rows] = new[sources]
        return out

    def backward(self, d_out: Array, out: Array, old: Array, index: Array, new: Array) -> Array:
        rows, sources = self._replacements(index, len(old))
        d_old, d_new = d_out.copy(), np.zeros(new.shape, d_out.dtype)
        d_old[rows], d_new[sources] = 0, d_out[rows]
        return d_old, None, d_new

    def _replacements(self, index: Array, count: int) -> tuple[Array, Array]:
        if not ((index >= 0) & (index < count)).all():
            raise ValueError(f"index_copy needs an index_vector from 0 to {count - 1}")
        rows, from_the_end = np.unique(index[::-1].astype(np.int64), return_index=True)
        return rows, len(index) - 1 - from_the_end

    def _output_dtype(self, *inputs: Any) -> Any:
        return super()._output_dtype(inputs[0], inputs[2])


@adds_to(vars(nd)["contrib"])
def boolean_mask(data: NDArray, index: NDArray, axis: int = 0) -> NDArray:
    """The rows of `data` at which `index` is not 0. They pass their gradient back.

    Args:
        data: Any array.
        index: One number for each row.
        axis: The axis of the rows.

    Examples:
        >>> wb.nd.contrib.boolean_mask(wb.nd.arange(3), wb.nd.array([1, 0, 1])).asnumpy().tolist()
        [0.0, 2.0]
    """
    if index.shape != (data.shape[axis_in(data.shape, axis)],):
        raise MXNetValueError(
            f"boolean_mask needs one number for each place along axis {axis} of {data.shape}, "
            f"but its index has shape {index.shape}"
        )
    rows = nd.array(np.flatnonzero(index.asnumpy()), data.context, dtype="int64")
    kept: NDArray = data.take(rows, axis=axis)
    return kept


def _no_symbolic_mask(*inputs: Any, **settings: Any) -> NoReturn:
    """A graph's shapes cannot depend on its values, so this only raises an error."""
    raise Unsupported(
        "boolean_mask gives a shape that depends on the values, which a graph cannot have. Call it "
        "on arrays, without hybridize, or multiply by the mask instead."
    )


add(vars(sym)["contrib"], boolean_mask=_no_symbolic_mask)

"""Counting the values in bins."""

from typing import Any

import numpy as np

from workbench import nd, sym
from workbench.backend.arrays import Array, Shape
from workbench.base.settings import Levels, check_range
from workbench.compat.namespaces import add
from workbench.compat.operators.routine import Routine, check_count, check_sides
from workbench.eager.ndarray import NDArray
from workbench.ops.joining import numbered_outputs
from workbench.ops.operand import Operand
from workbench.ops.operator import Role, defines


@defines("_histogram")
class Histogram(Routine):
    """The number of values in each bin as int64, and the edges. The last bin includes its end.

    Args:
        data: The values.
        bins: The edges, in rising order, unless `bin_cnt` is given.
        bin_cnt: The number of bins of equal width.
        range: Where those start and end.
    """

    _on_host = _takes_integers = True
    _outputs = numbered_outputs(2)

    bin_cnt: int | None = None
    range: Levels | None = None

    def __post_init__(self) -> None:
        check_range("bin_cnt", self.bin_cnt, at_least=1)
        check_count("range", self.range or (), 2 if self.bin_cnt else 0)

    def inputs(self) -> dict[str, Role]:
        return {"data": "data"} if self.bin_cnt else {"data": "data", "bins": "data"}

    def shapes(self, data: Shape, bins: Shape = ()) -> dict[str, Shape]:
        edges = (self.bin_cnt + 1,) if self.bin_cnt else bins
        check_sides("bins", edges, "edges")
        return {"output0": (edges[0] - 1,), "output1": edges}

    def forward(self, data: Array, bins: Array = None) -> tuple[Array, Array]:
        limits: Any = self.range
        return np.histogram(data, self.bin_cnt or bins, limits)

    def _output_dtypes(self, *inputs: Any) -> tuple[Any, ...]:
        return np.dtype(np.int64), self._output_dtype(*inputs, np.dtype(np.float32))


def histogram(a: Any, bins: Any = 10, range: Levels | None = None, **naming: Any) -> Any:
    """The number of values in each bin, and the bins' edges.

    Args:
        a: The values, as an array or a symbol.
        bins: A number of bins of equal width, or an array of their edges.
        range: Where that number of bins starts and ends. For an array, the default is from its
            least value to its greatest.
        **naming: The `name` and `attr` of a symbol.

    Examples:
        >>> counts, edges = wb.nd.histogram(wb.nd.array([0, 1, 1, 4]), bins=2)
        >>> counts.asnumpy().tolist(), edges.asnumpy().tolist()
        ([3, 1], [0.0, 2.0, 4.0])
    """
    if isinstance(bins, Operand):
        return a._call("_histogram", bins, **naming)
    if range is None and isinstance(a, NDArray):
        range = a.min().asscalar(), a.max().asscalar()
    return a._call("_histogram", bin_cnt=bins, range=range, **naming)


add(nd, histogram=histogram)
add(sym, histogram=histogram)

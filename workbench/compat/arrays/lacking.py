"""The parts of MXNet that are not here. They can be imported, and using one gives the way round."""

import contextlib

import workbench
from workbench import autograd, base, nd, operator, sym
from workbench.backend.devices import num_gpus
from workbench.base.errors import check_dense
from workbench.compat.arrays.families import contrib
from workbench.compat.namespaces import add, adds_to, lacks, lacks_namespace, new_namespace
from workbench.eager.ndarray import NDArray

_SPARSE = "There are no sparse arrays. Dense ones hold the same values, in more memory."
_NUMPY = "There is no NumPy interface. Use mx.nd for arrays with gradients, and NumPy for others."
_PROFILER = "There is no profiler. Leave these calls out, and time with %timeit or cProfile."
_C_API = "The engine is written in Python, and has no C API. Use mx.nd and mx.sym."
_NUMPY_MODE = (
    *("set_np", "use_np", "use_np_array", "use_np_shape", "np_array", "np_shape"),
    "set_np_shape",
)


class _Sparse:
    """No array is one of these, so that programs can still ask `isinstance`."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        check_dense("sparse")


@adds_to(NDArray)
def tostype(self: NDArray, stype: str) -> NDArray:
    """A copy in a storage type.

    Args:
        stype: Only "default", since all arrays are dense.
    """
    check_dense(stype)
    return self.copy()


def bulk(size: int) -> contextlib.AbstractContextManager[None]:
    """A `with` block that changes nothing, since operators run as they are called.

    Args:
        size: How many operators MXNet would run as one.
    """
    return contextlib.nullcontext()


def set_bulk_size(size: int) -> int:
    """Changes nothing, since operators run as they are called. It returns 0.

    Args:
        size: How many operators MXNet would run as one.
    """
    return 0


def is_np_array() -> bool:
    """Always False, since there is no NumPy interface."""
    return False


add(NDArray, stype=property(lambda _: "default", doc='"default", since all arrays are dense.'))
_modes = {"is_np_array": is_np_array, "is_np_shape": is_np_array}
_util = new_namespace("util", "Questions about the engine.", **_modes, get_gpu_count=num_gpus)
add(
    workbench,
    **_modes,
    util=lacks(_util, _NUMPY, *_NUMPY_MODE),
    engine=new_namespace("engine", "Hints on scheduling.", bulk=bulk, set_bulk_size=set_bulk_size),
)

vars(lacks_namespace(nd, _SPARSE, "sparse")).update(
    dict.fromkeys(("BaseSparseNDArray", "CSRNDArray", "RowSparseNDArray"), _Sparse)
)
lacks_namespace(sym, _SPARSE, "sparse")
lacks_namespace(workbench, _NUMPY, "np", "numpy")
lacks_namespace(workbench, _NUMPY, "npx", "numpy_extension")
lacks_namespace(workbench, _PROFILER, "profiler")
lacks_namespace(workbench, "It describes MXNet's builds. mx.num_gpus() counts the GPUs.", "runtime")
lacks_namespace(workbench, "Write the operator in Python, with mx.operator.", "rtc")
lacks_namespace(workbench, "Write the operator in Python, with mx.operator.", "library")
lacks_namespace(contrib, "Leave it out to train in float32, or give a Run a precision.", "amp")
lacks_namespace(contrib, "Export the network as ONNX, and quantize that.", "quantization", "quant")
lacks_namespace(
    contrib, "Open the network with mx.model.load, which reads and exports ONNX.", "onnx"
)
lacks_namespace(contrib, "Use mx.datasets.Vocabulary, and nn.Embedding.", "text")

for _family in (contrib.nd, contrib.sym):
    lacks(_family, "Use Python's own loops and conditions.", "foreach", "while_loop", "cond")
lacks(workbench, _NUMPY, *_NUMPY_MODE)
lacks(base, _C_API, "_LIB", "check_call", "c_str", "c_array", "NDArrayHandle", "SymbolHandle")
lacks(autograd, "Write a HybridBlock, and call it on a variable.", "get_symbol")
lacks(operator, "Subclass CustomOp and CustomOpProp instead.", "NumpyOp", "NDArrayOp", "PythonOp")
lacks(nd, "Wrap the symbol in a gluon.SymbolBlock, or bind it.", "CachedOp")

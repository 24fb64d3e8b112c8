"""`wb.test_utils`: the helpers of that name that tutorials use."""

import gzip
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

import workbench
from workbench import datasets, io, nd
from workbench.backend.arrays import Shape
from workbench.backend.devices import Device, current_context, num_gpus
from workbench.backend.transfers import to_host
from workbench.base.errors import check_dense
from workbench.base.files import PathLike, write_atomically
from workbench.compat.blocks import downloads
from workbench.compat.namespaces import add, adds_to, new_namespace
from workbench.data.sources import public
from workbench.data.sources.download import download as cached
from workbench.eager.ndarray import NDArray, unwrap
from workbench.graph.symbol import Symbol

test_utils = new_namespace("test_utils", "Helpers for tutorials and tests.")
add(workbench, test_utils=test_utils)
add(test_utils, default_context=current_context)


@adds_to(test_utils)
def list_gpus() -> range:
    """The ids of the GPUs that the engine can use."""
    return range(num_gpus())


@adds_to(test_utils)
def download(
    url: str,
    fname: PathLike | None = None,
    dirname: PathLike | None = None,
    overwrite: bool = False,
    retries: int = 5,
) -> str:
    """Fetch a file unless it is there already, and return its path.

    Args:
        url: Its address.
        fname: Its path, by default the last part of the address.
        dirname: A folder that the path is within.
        overwrite: Whether to fetch it even if it is there.
        retries: How often to try again after a failure.
    """
    if not (name := fname or Path(urlsplit(url).path).name):
        raise ValueError(f"{url} does not end in a file's name, so give fname")
    return downloads.download(url, Path(dirname or "", name), overwrite, retries=retries)


@adds_to(test_utils)
def get_mnist(path: PathLike = "data") -> dict[str, np.ndarray]:
    """MNIST as "train_data", "train_label", "test_data" and "test_label". The pictures have shape
    (1, 28, 28), and values from 0 to 1.

    Args:
        path: A folder to read MNIST's four files from, if it has them. Otherwise they are
            downloaded once into the cache.
    """
    is_there = all(Path(path, file).exists() for file in public.MNIST_FILES)
    data = datasets.load(Path(path) if is_there else "mnist")
    found = {}
    for name, split in {"train": data.train, "test": data.val}.items():
        assert split is not None
        pictures, labels = split.arrays()
        found[f"{name}_data"] = pictures.astype(np.float32) / 255
        found[f"{name}_label"] = labels.astype(np.int8)
    return found


@adds_to(test_utils)
def get_mnist_ubyte(path: PathLike = "data") -> None:
    """Put MNIST's four files, unpacked, where `io.MNISTIter` can read them.

    Args:
        path: The folder for them.
    """
    targets = {file: Path(path, file.removesuffix(".gz")) for file in public.MNIST_FILES}
    if missing := {file: target for file, target in targets.items() if not target.exists()}:
        cache = cached("mnist", public.MNIST_MIRRORS, public.MNIST_FILES, None)
        Path(path).mkdir(parents=True, exist_ok=True)
        for file, target in missing.items():
            write_atomically(target, gzip.decompress((cache / file).read_bytes()))


@adds_to(test_utils)
def get_mnist_iterator(
    batch_size: int, input_shape: Shape, path: PathLike = "data"
) -> tuple[Any, Any]:
    """Iterators over MNIST's training pictures, which are shuffled, and over its test pictures.

    Args:
        batch_size: The pictures in each batch.
        input_shape: That of one picture, such as (784,) or (1, 28, 28).
        path: As for `get_mnist`.
    """
    found = get_mnist(path)
    train, test = (
        io.NDArrayIter(
            found[f"{name}_data"].reshape(-1, *input_shape),
            found[f"{name}_label"].astype(np.float32),
            batch_size,
            shuffle=name == "train",
        )
        for name in ("train", "test")
    )
    return train, test


@adds_to(test_utils)
def rand_ndarray(
    shape: Shape, stype: str = "default", *, dtype: Any = None, ctx: Device | None = None
) -> NDArray:
    """An array of values spread evenly from 0 to 1.

    Args:
        shape: Its sides.
        stype: Only "default", since all arrays are dense.
        dtype: Its dtype, by default float32.
        ctx: Its device, by default the current one.
    """
    check_dense(stype)
    return nd.uniform(0, 1, shape, dtype, ctx)


@adds_to(test_utils)
def same(a: Any, b: Any) -> bool:
    """Whether two arrays have the same shape and values.

    Args:
        a: An NDArray or a NumPy array.
        b: Another.
    """
    return np.array_equal(_on_host(a), _on_host(b))


@adds_to(test_utils)
def almost_equal(
    a: Any, b: Any, rtol: float = 1e-4, atol: float = 1e-6, equal_nan: bool = False
) -> bool:
    """Whether |a − b| ≤ atol + rtol·|b| everywhere.

    Args:
        a: An NDArray or a NumPy array.
        b: The values that are expected.
        rtol: The share of b by which they may differ.
        atol: The amount by which they may differ beyond that.
        equal_nan: Whether NaN counts as equal to NaN.
    """
    return np.allclose(_on_host(a), _on_host(b), rtol, atol, equal_nan)


@adds_to(test_utils)
def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: float = 1e-4,
    atol: float = 1e-6,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
) -> None:
    """Raise an AssertionError unless |a − b| ≤ atol + rtol·|b| everywhere.

    Args:
        a: An NDArray or a NumPy array.
        b: The values that are expected.
        rtol: The share of b by which they may differ.
        atol: The amount by which they may differ beyond that.
        names: What the message calls the two.
        equal_nan: Whether NaN counts as equal to NaN.
    """
    message = " differs from ".join(names)
    np.testing.assert_allclose(_on_host(a), _on_host(b), rtol, atol, equal_nan, message)


@adds_to(test_utils)
def check_numeric_gradient(
    sym: Symbol,
    location: Mapping[str, Any] | Sequence[Any],
    aux_states: Mapping[str, Any] | Sequence[Any] | None = None,
    numeric_eps: float = 1e-3,
    rtol: float = 1e-2,
    atol: float = 1e-3,
    grad_nodes: Sequence[str] | None = None,
) -> None:
    """Raise an AssertionError unless a symbol's gradients agree with finite differences.

    Args:
        sym: The symbol, which must not end in a loss.
        location: Values for its arguments, in a dict or a list.
        aux_states: Values for its auxiliary states, in a dict or a list.
        numeric_eps: How far each element is moved.
        rtol: The share by which the two may differ.
        atol: The amount by which they may differ beyond that.
        grad_nodes: The arguments to check, by default all.
    """

    def arrays(values: Any, names: list[str]) -> dict[str, NDArray]:
        pairs = values.items() if isinstance(values, Mapping) else zip(names, values, strict=True)
        return {name: nd.array(value) for name, value in pairs}

    arguments = arrays(location, sym.list_arguments())
    gradients = {name: arguments[name].copy() for name in grad_nodes or arguments}
    states = arrays(aux_states or {}, sym.list_auxiliary_states())
    executor = sym.bind(current_context(), arguments, gradients, aux_states=states)
    weights = [nd.uniform(0.5, 1.5, output.shape) for output in executor.forward(is_train=True)]
    executor.backward(weights)

    def total(array: NDArray, index: Shape, value: float) -> float:
        array[index] = value
        pairs = zip(executor.forward(is_train=True), weights, strict=True)
        return math.fsum(np.vdot(y.asnumpy().astype(float), w.asnumpy()) for y, w in pairs)

    for name, gradient in gradients.items():
        array, slopes = arguments[name], np.zeros(gradient.shape)
        for index, value in np.ndenumerate(array.asnumpy()):
            above, below = (total(array, index, value + s * numeric_eps) for s in (1, -1))
            slopes[index], array[index] = (above - below) / (2 * numeric_eps), value
        assert_almost_equal(gradient, slopes, rtol, atol, (f"The gradient of {name}", "its slope"))


def _on_host(values: Any) -> np.ndarray:
    return to_host(unwrap(values))

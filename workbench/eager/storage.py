"""`nd.save` and `nd.load`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from workbench.backend.devices import cpu
from workbench.base.errors import raises_mxnet_errors
from workbench.base.files import PathLike, write_atomically
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.formats.damage import blaming
from workbench.formats.params import bare_name, decode_params, encode_params


def save(fname: PathLike, data: NDArray | Sequence[NDArray] | Mapping[str, NDArray]) -> None:
    """Write an array, a list of arrays or a dict of them, in MXNet's `.params` format.

    Args:
        fname: The file's path.
        data: The array, the list, or the dict from names to arrays.
    """
    names = list(data) if isinstance(data, Mapping) else []
    arrays = list(data.values()) if isinstance(data, Mapping) else data
    arrays = [arrays] if isinstance(arrays, NDArray) else arrays
    if not all(isinstance(a, NDArray) for a in arrays) or not all(
        isinstance(n, str) for n in names
    ):
        raise TypeError("nd.save takes an NDArray, a list of them, or a dict from text to them")
    write_atomically(Path(fname), encode_params([a.asnumpy() for a in arrays], names))


@raises_mxnet_errors
def load(fname: PathLike) -> list[NDArray] | dict[str, NDArray]:
    """Read a `.params` file onto the CPU: a dict if its arrays have names, and otherwise a list.

    Args:
        fname: The file's path.
    """
    with blaming(fname):
        return load_frombuffer(Path(fname).read_bytes())


@raises_mxnet_errors
def load_frombuffer(buf: bytes) -> list[NDArray] | dict[str, NDArray]:
    """Like `load`, for a file that has been read.

    Args:
        buf: Its bytes.
    """
    values, names = decode_params(buf)
    arrays = [array(value, cpu(), value.dtype) for value in values]
    return dict(zip(names, arrays, strict=True)) if names else arrays


def load_mean_image(fname: PathLike) -> tuple[float, ...]:
    """The values of the one array in such a file as `mean_224.nd`."""
    with blaming(fname):
        arrays, _ = decode_params(Path(fname).read_bytes())
        if len(arrays) != 1:
            raise ValueError(f"a mean image is one array, but this has {len(arrays)}")
    return tuple(arrays[0].astype(float).ravel().tolist())


def load_named(fname: PathLike) -> dict[str, NDArray]:
    """The arrays of a `.params` file by name, without any "arg:" or "aux:" in front."""
    arrays = load(fname)
    if arrays and not isinstance(arrays, dict):
        raise ValueError(f"{fname} holds arrays without names, so they cannot be matched")
    named = dict(arrays or {})  # type: ignore[arg-type]
    return {bare_name(name): array for name, array in named.items()}

"""MXNet's checkpoint: `PREFIX-symbol.json` beside `PREFIX-0007.params`."""

from collections.abc import Mapping

from workbench.base.files import PathLike
from workbench.eager import storage
from workbench.eager.ndarray import NDArray
from workbench.graph.compose import load
from workbench.graph.symbol import Symbol

Arrays = dict[str, NDArray]


def save_checkpoint(
    prefix: PathLike,
    epoch: int,
    symbol: Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
) -> None:
    """Write the parameters and statistics, and the graph unless `symbol` is None."""
    arrays = {f"arg:{name}": array for name, array in arg_params.items()}
    arrays |= {f"aux:{name}": array for name, array in aux_params.items()}
    storage.save(f"{prefix}-{epoch:04d}.params", arrays)
    if symbol is not None:
        symbol.save(f"{prefix}-symbol.json")


def load_checkpoint(prefix: PathLike, epoch: int) -> tuple[Symbol, Arrays, Arrays]:
    """The graph, its parameters and its statistics."""
    symbol = load(f"{prefix}-symbol.json")
    arrays = storage.load_named(f"{prefix}-{epoch:04d}.params")
    statistics = {
        name: arrays.pop(name) for name in symbol.list_auxiliary_states() if name in arrays
    }
    return symbol, arrays, statistics

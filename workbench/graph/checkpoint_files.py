"""MXNet's checkpoint: `PREFIX-symbol.json` beside `PREFIX-0007.params`."""

from collections.abc import Mapping
from pathlib import Path

from workbench.base.files import PathLike, finish_writing, writing_together
from workbench.base.notes import warn
from workbench.eager import storage
from workbench.eager.ndarray import NDArray
from workbench.graph.compose import load
from workbench.graph.symbol import Symbol

Arrays = dict[str, NDArray]

GRAPH_SUFFIX, CARD_SUFFIX = "-symbol.json", "-info.json"


def save_checkpoint(
    prefix: PathLike,
    epoch: int,
    symbol: Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
) -> None:
    """Write MXNet's pair of files. A crash leaves both as they were, or both new.

    Args:
        prefix: The files are PREFIX-symbol.json and PREFIX-0000.params.
        epoch: The number in the name of the parameters' file.
        symbol: The graph, or None to write only the arrays.
        arg_params: The parameters, by name.
        aux_params: The statistics, such as BatchNorm's, by name.
    """
    arrays = {f"arg:{name}": array for name, array in arg_params.items()}
    arrays |= {f"aux:{name}": array for name, array in aux_params.items()}
    params, graph, card = _files(prefix, epoch)
    if symbol is None:
        storage.save(params, arrays)
        return
    # An export's classes and preprocessing would pass for those of this network.
    has_stale_card = card.is_file() and graph.is_file() and not holds_graph(graph, symbol)
    names = [params.name, graph.name, *[card.name] * has_stale_card]
    with writing_together(graph.parent, names) as staging:
        storage.save(staging / params.name, arrays)
        (staging / graph.name).write_bytes(symbol.tojson().encode())
    if has_stale_card:
        warn(f"{card} was removed, as it described another network")


def load_checkpoint(prefix: PathLike, epoch: int) -> tuple[Symbol, Arrays, Arrays]:
    """Read MXNet's pair of files, and return the graph, its parameters and its statistics.

    Args:
        prefix: The files are PREFIX-symbol.json and PREFIX-0000.params.
        epoch: The number in the name of the parameters' file.
    """
    params, graph, _ = _files(prefix, epoch)
    symbol, arrays = load(graph), storage.load_named(params)
    statistics = {
        name: arrays.pop(name) for name in symbol.list_auxiliary_states() if name in arrays
    }
    return symbol, arrays, statistics


def holds_graph(file: Path, symbol: Symbol) -> bool:
    """Whether the file has that graph, however it spells it."""
    text = symbol.tojson()
    try:
        return file.read_bytes() == text.encode() or load(file).tojson() == text
    except ValueError:
        return False


def _files(prefix: PathLike, epoch: int) -> list[Path]:
    """Those of the arrays, the graph and any card, once an interrupted writing is finished."""
    files = [Path(f"{prefix}{end}") for end in (f"-{epoch:04d}.params", GRAPH_SUFFIX, CARD_SUFFIX)]
    finish_writing(files[1].parent, files[1].name.removesuffix(GRAPH_SUFFIX))
    return files

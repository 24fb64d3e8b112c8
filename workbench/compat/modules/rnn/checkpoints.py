"""Checkpoints with an array for each gate, which fit both fused and single cells."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from workbench.base.files import PathLike
from workbench.compat.modules.callback import every
from workbench.compat.modules.rnn.base import BaseRNNCell
from workbench.compat.modules.rnn.stacks import packed, unpacked
from workbench.compat.modules.weights import Arrays
from workbench.eager.ndarray import NDArray
from workbench.graph.checkpoint_files import load_checkpoint, save_checkpoint
from workbench.graph.symbol import Symbol

Cells = BaseRNNCell | Sequence[BaseRNNCell]


def save_rnn_checkpoint(
    cells: Cells,
    prefix: PathLike,
    epoch: int,
    symbol: Symbol,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
) -> None:
    """`model.save_checkpoint`, after the cells' `unpack_weights`.

    Args:
        cells: The cell of the graph, or a list of them.
        prefix: The start of the files' names.
        epoch: The number in the name of the `.params` file.
        symbol: The graph.
        arg_params: The parameters by name.
        aux_params: The running statistics by name.
    """
    save_checkpoint(prefix, epoch, symbol, unpacked(_listed(cells), arg_params), aux_params)


def load_rnn_checkpoint(
    cells: Cells, prefix: PathLike, epoch: int
) -> tuple[Symbol, Arrays, Arrays]:
    """`model.load_checkpoint`, and then the cells' `pack_weights`.

    Args:
        cells: The cell that is to use the parameters, or a list of them.
        prefix: The start of the files' names.
        epoch: The number in the name of the `.params` file.
    """
    symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
    return symbol, packed(_listed(cells), arg_params), aux_params


def do_rnn_checkpoint(cells: Cells, prefix: PathLike, period: int = 1) -> Callable[..., None]:
    """An `epoch_end_callback` that calls `save_rnn_checkpoint`.

    Args:
        cells: The cell of the graph, or a list of them.
        prefix: The start of the files' names.
        period: After how many epochs it does so.
    """
    return every(period, partial(save_rnn_checkpoint, cells, prefix))


def _listed(cells: Cells) -> Sequence[BaseRNNCell]:
    return [cells] if isinstance(cells, BaseRNNCell) else cells

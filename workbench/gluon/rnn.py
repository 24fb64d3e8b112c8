"""Recurrent layers, which take whole sequences, and cells, which take one step."""

from workbench.gluon.gated_cells import GRUCell, LSTMCell, RNNCell
from workbench.gluon.recurrent_cells import (
    BidirectionalCell,
    DropoutCell,
    HybridSequentialRNNCell,
    RecurrentCell,
    SequentialRNNCell,
)
from workbench.gluon.recurrent_layers import GRU, LSTM, RNN

__all__ = [
    "GRU",
    "LSTM",
    "RNN",
    "BidirectionalCell",
    "DropoutCell",
    "GRUCell",
    "HybridSequentialRNNCell",
    "LSTMCell",
    "RNNCell",
    "RecurrentCell",
    "SequentialRNNCell",
]

"""Recurrent cells that build symbols, and batches of sentences for a `BucketingModule`."""

from workbench.compat.modules.rnn import io
from workbench.compat.modules.rnn.base import BaseRNNCell, RNNParams
from workbench.compat.modules.rnn.cells import GRUCell, LSTMCell, RNNCell
from workbench.compat.modules.rnn.checkpoints import (
    do_rnn_checkpoint,
    load_rnn_checkpoint,
    save_rnn_checkpoint,
)
from workbench.compat.modules.rnn.convolutional import ConvGRUCell, ConvLSTMCell, ConvRNNCell
from workbench.compat.modules.rnn.fused import FusedRNNCell
from workbench.compat.modules.rnn.io import BucketSentenceIter, encode_sentences
from workbench.compat.modules.rnn.modifiers import (
    DropoutCell,
    ModifierCell,
    ResidualCell,
    ZoneoutCell,
)
from workbench.compat.modules.rnn.stacks import BidirectionalCell, SequentialRNNCell

__all__ = [
    "BaseRNNCell",
    "BidirectionalCell",
    "BucketSentenceIter",
    "ConvGRUCell",
    "ConvLSTMCell",
    "ConvRNNCell",
    "DropoutCell",
    "FusedRNNCell",
    "GRUCell",
    "LSTMCell",
    "ModifierCell",
    "RNNCell",
    "RNNParams",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
    "do_rnn_checkpoint",
    "encode_sentences",
    "io",
    "load_rnn_checkpoint",
    "save_rnn_checkpoint",
]

"""`gluon.contrib`, and the way round those of its parts that are not here."""

from workbench.compat.blocks import contrib_layers
from workbench.compat.blocks.cells import VariationalDropoutCell
from workbench.compat.namespaces import lacks, lacks_namespace, new_namespace
from workbench.gluon import nn

_layers = new_namespace(
    "gluon.contrib.nn",
    "Branches, pixel shuffling and synchronized normalization.",
    **{name: getattr(contrib_layers, name) for name in contrib_layers.__all__},
)
_cells = new_namespace(
    "gluon.contrib.rnn", "Further cells.", VariationalDropoutCell=VariationalDropoutCell
)
contrib = new_namespace("gluon.contrib", "What MXNet kept apart.", nn=_layers, rnn=_cells)

lacks(nn, "Use nn.BatchNorm, and then nn.ReLU.", "BatchNormReLU")
lacks(_layers, "There are no sparse arrays. Use nn.Embedding.", "SparseEmbedding")
lacks(_cells, "Use the layer rnn.LSTM with a projection_size.", "LSTMPCell")
lacks(
    _cells,
    "Subclass rnn.RecurrentCell, with convolutions for its gates.",
    *(f"Conv{rank}D{kind}Cell" for rank in (1, 2, 3) for kind in ("RNN", "LSTM", "GRU")),
)
lacks_namespace(contrib, "Train the block with Run, or in a loop with a Trainer.", "estimator")
lacks_namespace(contrib, "Use datasets.load for texts, and a list of numbers as a sampler.", "data")
lacks_namespace(contrib, "Use the operator nd.contrib.DeformableConvolution.", "cnn")

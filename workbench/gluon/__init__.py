"""Networks as Python objects that hold their parameters, in the style of MXNet's Gluon."""

from workbench.gluon import data, loss, nn, rnn, utils
from workbench.gluon.block import Block
from workbench.gluon.hybrid import HybridBlock
from workbench.gluon.parameter import Parameter
from workbench.gluon.parameter_dict import ParameterDict
from workbench.gluon.trainer import Trainer

__all__ = [
    "Block",
    "HybridBlock",
    "Parameter",
    "ParameterDict",
    "Trainer",
    "data",
    "loss",
    "nn",
    "rnn",
    "utils",
]

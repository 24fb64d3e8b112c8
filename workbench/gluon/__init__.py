"""Networks as Python objects that hold their parameters, in the style of MXNet's Gluon."""

from workbench.gluon import block, data, loss, nn, parameter, rnn, trainer, utils
from workbench.gluon.block import Block
from workbench.gluon.hybrid import HybridBlock
from workbench.gluon.parameter import DeferredInitializationError, Parameter
from workbench.gluon.parameter_dict import ParameterDict
from workbench.gluon.trainer import Trainer

__all__ = [
    "Block",
    "DeferredInitializationError",
    "HybridBlock",
    "Parameter",
    "ParameterDict",
    "Trainer",
    "block",
    "data",
    "loss",
    "nn",
    "parameter",
    "rnn",
    "trainer",
    "utils",
]

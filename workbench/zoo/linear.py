"""The simplest network."""

from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol
from workbench.zoo.layers import LONG, dense, softmax
from workbench.zoo.registries import register


@register
def linear(outputs: int = 10, /) -> Symbol:
    """One dense layer: linear regression for numbers, and logistic regression for classes.

    Args:
        outputs: The number of classes, or of numbers to predict.
    """
    return softmax(dense(Variable("data"), "fc", LONG, outputs))

"""One definition per operator: attributes, shape rule, forward and backward."""

from workbench.ops import activation, convolution, dense, flatten, pooling, softmax_output

__all__ = ["activation", "convolution", "dense", "flatten", "pooling", "softmax_output"]

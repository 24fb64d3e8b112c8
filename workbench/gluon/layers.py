"""Layers for data of any shape."""

from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.gluon.hybrid import HybridBlock
from workbench.gluon.parameter import Parameter
from workbench.ops.operator import create_operator


class Layer(HybridBlock):
    """One operator, whose attributes are checked when the layer is made."""

    def __init__(self, operator: str, attributes: dict[str, Any], **naming: Any) -> None:
        create_operator(operator, attributes)
        self._operator, self._attributes = operator, attributes
        super().__init__(**naming)

    def hybrid_forward(self, F: Any, x: Any, **arrays: Any) -> Any:
        return x._call(self._operator, **arrays, **self._attributes, name=f"{self.prefix}fwd")

    def _describe(self) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in self._attributes.items())

    def _parameter(self, name: str, shape: Shape, init: Any, **settings: Any) -> Any:
        return self.params.get(name, shape=shape, init=init, allow_deferred_init=True, **settings)


class WeightedLayer(Layer):
    """A layer with a weight, perhaps a bias, and perhaps an activation after it."""

    def _add_parts(
        self,
        shape: Shape,
        outputs: int,
        initializers: tuple[Any, Any],
        activation: str | None,
        **settings: Any,
    ) -> None:
        self.weight = self._parameter("weight", shape, initializers[0], **settings)
        self.bias: Parameter | None = None
        self.act: Activation | None = None
        if not self._attributes["no_bias"]:
            self.bias = self._parameter("bias", (outputs,), initializers[1], **settings)
        if activation is not None:
            with self.name_scope():
                self.act = Activation(activation, prefix=f"{activation}_")

    def hybrid_forward(self, F: Any, x: Any, **arrays: Any) -> Any:
        x = super().hybrid_forward(F, x, **arrays)
        return x if self.act is None else self.act(x)

    def __repr__(self) -> str:
        after = f", {self.act._alias()}" if self.act else ""
        return f"{type(self).__name__}(weight {self.weight.shape}{after})"


class Dense(WeightedLayer):
    """activation(x·Wᵀ + b), over each flattened sample, or with `flatten=False` the last axis."""

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_units: int = 0,
        **naming: Any,
    ) -> None:
        attributes = {"num_hidden": units, "no_bias": not use_bias, "flatten": flatten}
        super().__init__("FullyConnected", attributes, **naming)
        initializers = weight_initializer, bias_initializer
        self._add_parts((units, in_units), units, initializers, activation, dtype=dtype)


class Embedding(Layer):
    """Turns each index below `input_dim` into a learned vector of `output_dim` values.

    Indices of shape (...) give (..., output_dim). The weight is of `dtype`, and starts from
    `weight_initializer`. Its gradient is dense, so `sparse_grad` must be False.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        sparse_grad: bool = False,
        **naming: Any,
    ) -> None:
        sizes = {"input_dim": input_dim, "output_dim": output_dim}
        storage = {"dtype": np.dtype(dtype).name, "sparse_grad": sparse_grad}
        super().__init__("Embedding", sizes | storage, **naming)
        shape = input_dim, output_dim
        self.weight = self._parameter("weight", shape, weight_initializer, dtype=dtype)


class Activation(Layer):
    """One of "relu", "sigmoid", "tanh", "softrelu" and "softsign"."""

    def __init__(self, activation: str, **naming: Any) -> None:
        super().__init__("Activation", {"act_type": activation}, **naming)

    def _alias(self) -> str:
        return str(self._attributes["act_type"])


class ReLU(Activation):
    """x above 0, and 0 below."""

    def __init__(self, **naming: Any) -> None:
        super().__init__("relu", **naming)


class Sigmoid(Activation):
    """1/(1 + e⁻ˣ), which is between 0 and 1."""

    def __init__(self, **naming: Any) -> None:
        super().__init__("sigmoid", **naming)


class Tanh(Activation):
    """The hyperbolic tangent, which is between −1 and 1."""

    def __init__(self, **naming: Any) -> None:
        super().__init__("tanh", **naming)


class GELU(Layer):
    """x times the probability that a standard normal value is below x."""

    def __init__(self, **naming: Any) -> None:
        super().__init__("LeakyReLU", {"act_type": "gelu"}, **naming)


class LeakyReLU(Layer):
    """x above 0, and alpha·x below."""

    def __init__(self, alpha: float, **naming: Any) -> None:
        super().__init__("LeakyReLU", {"slope": alpha}, **naming)


class Dropout(Layer):
    """In training, zeroes a share `rate` of the values. Those along `axes` share one draw."""

    def __init__(self, rate: float, axes: Shape = (), **naming: Any) -> None:
        super().__init__("Dropout", {"p": rate, "axes": axes}, **naming)


class Flatten(Layer):
    """Makes each sample one row."""

    def __init__(self, **naming: Any) -> None:
        super().__init__("Flatten", {}, **naming)

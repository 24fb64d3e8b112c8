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
    """activation(x·Wᵀ + b): each output is a weighted sum of all inputs.

    Args:
        units: The number of outputs.
        activation: A name that `Activation` takes, or None.
        use_bias: Whether there is a b.
        flatten: Whether each sample becomes one row first. Otherwise only the last axis is summed.
        dtype: The type of W and b.
        weight_initializer, bias_initializer: Initializers or their names. None is the network's.
        in_units: The number of inputs, or 0 to take it from the first batch.
        **naming: `prefix` and `params`, as for `Block`.

    Examples:
        >>> layer = wb.gluon.nn.Dense(3, activation="relu")
        >>> layer.initialize()
        >>> layer(wb.nd.ones((4, 5))).shape, layer.weight.shape
        ((4, 3), (3, 5))
    """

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
    """Turns each index into a learned vector, so that shape (...) gives (..., output_dim).

    Args:
        input_dim: The number of indices, which start at 0.
        output_dim: The length of a vector.
        dtype: The type of the vectors.
        weight_initializer: An initializer or its name. None is the network's.
        sparse_grad: Only False, as the gradient is dense.
        **naming: `prefix` and `params`, as for `Block`.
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
    """A function of each value.

    Args:
        activation: "relu", "sigmoid", "tanh", "softrelu" or "softsign".
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, activation: str, **naming: Any) -> None:
        super().__init__("Activation", {"act_type": activation}, **naming)

    def _alias(self) -> str:
        return str(self._attributes["act_type"])


class ReLU(Activation):
    """x above 0, and 0 below.

    Args:
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, **naming: Any) -> None:
        super().__init__("relu", **naming)


class Sigmoid(Activation):
    """1/(1 + e⁻ˣ), which is between 0 and 1.

    Args:
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, **naming: Any) -> None:
        super().__init__("sigmoid", **naming)


class Tanh(Activation):
    """The hyperbolic tangent, which is between −1 and 1.

    Args:
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, **naming: Any) -> None:
        super().__init__("tanh", **naming)


class GELU(Layer):
    """x times the probability that a standard normal value is below x.

    Args:
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, **naming: Any) -> None:
        super().__init__("LeakyReLU", {"act_type": "gelu"}, **naming)


class LeakyReLU(Layer):
    """x above 0, and alpha·x below.

    Args:
        alpha: The slope below 0.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, alpha: float, **naming: Any) -> None:
        super().__init__("LeakyReLU", {"slope": alpha}, **naming)


class Dropout(Layer):
    """In training, zeroes some values at random, and scales up the others to make up for them.

    Args:
        rate: The share that is zeroed.
        axes: The axes along which the values share one draw.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, rate: float, axes: Shape = (), **naming: Any) -> None:
        super().__init__("Dropout", {"p": rate, "axes": axes}, **naming)


class Flatten(Layer):
    """Makes each sample one row.

    Args:
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, **naming: Any) -> None:
        super().__init__("Flatten", {}, **naming)

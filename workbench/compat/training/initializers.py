"""MXNet's further initializers."""

import logging
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from workbench import init
from workbench.backend.arrays import Shape
from workbench.backend.devices import cpu
from workbench.base.files import PathLike
from workbench.base.settings import check_range, settings_of
from workbench.compat.namespaces import adds_to
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray
from workbench.eager.storage import load
from workbench.optim.initializers import INITIALIZERS, InitDesc, Initializer, Xavier, create

_GATES = {"lstm": ("_i", "_f", "_c", "_o"), "gru": ("_r", "_z", "_o")}


@adds_to(init)
@INITIALIZERS.named("msraprelu", is_listed=False)
class MSRAPrelu(Xavier):
    """He's Gaussian weights, which keep signals of like size through a leaky ReLU.

    Args:
        factor_type: Which fan counts, as for `Xavier`.
        slope: The activation's slope below 0. A plain ReLU has 0.
    """

    def __init__(
        self, factor_type: Literal["avg", "in", "out"] = "avg", slope: float = 0.25
    ) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope**2))


@adds_to(init)
@INITIALIZERS.named("orthogonal", is_listed=False)
class Orthogonal(Initializer):
    """A random matrix whose rows, or else whose columns, are at right angles to each other.

    Args:
        scale: Their length.
        rand_type: How the matrix is drawn from which it is made.
    """

    def __init__(
        self, scale: float = 1.414, rand_type: Literal["uniform", "normal"] = "uniform"
    ) -> None:
        self.scale, self.rand_type = scale, settings_of(Orthogonal)["rand_type"].parse(rand_type)

    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        sides = shape[0], math.prod(shape[1:])
        is_uniform = self.rand_type == "uniform"
        noise = generator.uniform(-1, 1, sides) if is_uniform else generator.normal(size=sides)
        left, _, right = np.linalg.svd(noise, full_matrices=False)
        return np.reshape(self.scale * (left if left.shape == sides else right), shape)


@adds_to(init)
@INITIALIZERS.named("lstmbias", is_listed=False)
class LSTMBias(Initializer):
    """For an LSTM's bias: 0, except for the forget gate, so that it remembers from the start.

    Args:
        forget_bias: The value for that gate, which is the second quarter of the bias.
    """

    def __init__(self, forget_bias: float = 1.0) -> None:
        self.forget_bias = forget_bias

    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        values, units = np.zeros(shape), shape[0] // 4
        values[units : 2 * units] = self.forget_bias
        return values


@adds_to(init)
@INITIALIZERS.named("fusedrnn", is_listed=False)
class FusedRNN(Initializer):
    """For the one vector of the operator `RNN`. Each gate's weights and biases start by themselves.

    Args:
        init: The initializer for those, or None for the network's.
        num_hidden: The number of units in a layer.
        num_layers: The number of layers.
        mode: The kind of cell.
        bidirectional: Whether each layer also runs backwards.
        forget_bias: Where both biases of an LSTM's forget gate start.
    """

    def __init__(
        self,
        init: Initializer | str | None,
        num_hidden: int,
        num_layers: int,
        mode: Literal["rnn_relu", "rnn_tanh", "lstm", "gru"],
        bidirectional: bool = False,
        forget_bias: float = 1.0,
    ) -> None:
        check_range("num_hidden", num_hidden, at_least=1)
        check_range("num_layers", num_layers, at_least=1)
        self._init = None if init is None else create(init)
        self._units, self._layers, self._forget_bias = num_hidden, num_layers, forget_bias
        self._gates = _GATES.get(settings_of(FusedRNN)["mode"].parse(mode), ("",))
        self._directions = "lr" if bidirectional else "l"

    def _init_weight(self, desc: Any, arr: NDArray) -> None:
        scheme = self._init or getattr(desc, "global_init", None)
        if scheme is None or scheme is self:
            raise ValueError(f"Here the FusedRNN for {desc} needs an initializer as its init")
        pieces = []
        for name, shape in self._pieces(arr.size).items():
            pieces.append(piece := zeros(shape, cpu()))
            if name.endswith("_f_bias"):
                piece[:] = self._forget_bias
            else:
                scheme(InitDesc(name), piece)
        arr[:] = np.concatenate([piece.asnumpy().ravel() for piece in pieces]).reshape(arr.shape)

    def _pieces(self, size: int) -> dict[str, Shape]:
        """In the order in which they are packed: all weights, and then all biases."""
        units, ways = self._units, len(self._directions)
        without_input = self._layers * (units + 2) + (self._layers - 1) * ways * units
        columns, rest = divmod(size, ways * len(self._gates) * units)
        if rest or columns <= without_input:
            raise ValueError(f"No RNN with {self._kwargs} has {size} parameters")
        inputs = [columns - without_input] + [ways * units] * (self._layers - 1)
        widths = {
            f"{direction}{layer}_{source}{gate}": width
            for layer, own in enumerate(inputs)
            for direction in self._directions
            for source, width in (("i2h", own), ("h2h", units))
            for gate in self._gates
        }
        weights: dict[str, Shape] = {f"{k}_weight": (units, width) for k, width in widths.items()}
        return weights | {f"{name}_bias": (units,) for name in widths}


class _ByName(Initializer):
    """Decides by the whole name alone, whichever way it is asked."""

    def _init_weight(self, desc: Any, arr: NDArray) -> None:
        self(desc, arr)


@adds_to(init)
class Mixed(_ByName):
    """Chooses an initializer for each parameter by its name.

    Args:
        patterns: Regular expressions. The first that matches the start of the name counts.
        initializers: One for each pattern.

    Examples:
        >>> mixed = wb.init.Mixed(["fc1", ".*"], [wb.init.One(), wb.init.Xavier()])
        >>> mixed("fc1_weight", weight := wb.nd.zeros(2))
        >>> weight.asnumpy().tolist()
        [1.0, 1.0]
    """

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Any]) -> None:
        if len(patterns) != len(initializers):
            raise ValueError(f"{len(patterns)} patterns have {len(initializers)} initializers")
        self._choices = list(zip(map(re.compile, patterns), initializers, strict=True))

    def __call__(self, desc: str, arr: NDArray) -> None:
        chosen = next((each for pattern, each in self._choices if pattern.match(desc)), None)
        if chosen is None:
            raise ValueError(f"No pattern matches {desc}; end them with '.*' for all the rest")
        chosen(desc, arr)


@adds_to(init)
class Load(_ByName):
    """Starts parameters from saved values.

    Args:
        param: A `.params` file, or a dict of arrays. Their names may start with "arg:" or "aux:".
        default_init: The initializer for parameters that it lacks.
        verbose: Whether to tell `logging.info` where each parameter comes from.
    """

    def __init__(
        self,
        param: PathLike | Mapping[str, Any],
        default_init: Callable[[str, NDArray], None] | None = None,
        verbose: bool = False,
    ) -> None:
        arrays = param if isinstance(param, Mapping) else load(param)
        if not isinstance(arrays, Mapping):
            raise ValueError(f"The arrays in {param} have no names")
        self.param = {re.sub("^(arg|aux):", "", name): array for name, array in arrays.items()}
        self.default_init, self.verbose = default_init, verbose

    def __call__(self, desc: str, arr: NDArray) -> None:
        if (saved := self.param.get(desc)) is not None:
            if saved.shape != arr.shape:
                raise ValueError(f"{desc} has shape {arr.shape}, but the saved one {saved.shape}")
            arr[:] = saved
        elif self.default_init is None:
            raise ValueError(f"{desc} is not among the saved values, and there is no default_init")
        else:
            self.default_init(desc, arr)
        if self.verbose:
            logging.info(
                "%s starts from %s", desc, "default_init" if saved is None else "its value"
            )

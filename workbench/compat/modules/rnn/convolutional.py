"""Cells whose inputs and states are images."""

from typing import Any

from workbench import sym
from workbench.backend.arrays import Shape
from workbench.compat.modules.rnn.base import RNNParams
from workbench.compat.modules.rnn.cells import GatedCell, GRUCell, LSTMCell, RNNCell
from workbench.graph.symbol import Symbol


def _leaky_relu(data: Symbol, **options: Any) -> Symbol:
    return sym.LeakyReLU(data, act_type="leaky", slope=0.2, **options)


class _Convolutional(GatedCell):
    """With convolutions in place of its dense layers, for inputs and states that are images.

    Args:
        input_shape: That of one step's batch.
        num_hidden: The channels of a state.
        h2h_kernel: The window over the state. Its sides must be odd.
        h2h_dilate: The spacing of that window's taps.
        i2h_kernel: The window over the input.
        i2h_stride: How far that window moves.
        i2h_pad: The zeros around the input.
        i2h_dilate: The spacing of that window's taps.
        i2h_weight_initializer: For the input's filters, if not the module's.
        h2h_weight_initializer: For the state's filters, if not the module's.
        i2h_bias_initializer: For the input's bias.
        h2h_bias_initializer: For the state's bias.
        activation: An `act_type`, or a function. By default a leaky ReLU of slope 0.2.
        prefix: The start of its names. By default it is "ConvLSTM_" or the like.
        params: An `RNNParams` whose variables it is to use.
        conv_layout: The order of the axes.
    """

    def __init__(
        self,
        input_shape: Shape,
        num_hidden: int,
        h2h_kernel: Shape = (3, 3),
        h2h_dilate: Shape = (1, 1),
        i2h_kernel: Shape = (3, 3),
        i2h_stride: Shape = (1, 1),
        i2h_pad: Shape = (1, 1),
        i2h_dilate: Shape = (1, 1),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        activation: Any = None,
        prefix: str | None = None,
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        if not all(side % 2 for side in h2h_kernel):
            raise ValueError(f"To keep the state's size, h2h_kernel must be odd, not {h2h_kernel}")
        GatedCell.__init__(
            self,
            num_hidden,
            f"{type(self).__name__.removesuffix('Cell')}_" if prefix is None else prefix,
            params,
            i2h_weight=i2h_weight_initializer,
            h2h_weight=h2h_weight_initializer,
            i2h_bias=i2h_bias_initializer,
            h2h_bias=h2h_bias_initializer,
        )
        self._activation, self._layout = activation or _leaky_relu, conv_layout
        same = tuple(side // 2 * gap for side, gap in zip(h2h_kernel, h2h_dilate, strict=True))
        self._windows: dict[str, dict[str, Any]] = {
            "i2h": {
                "kernel": i2h_kernel,
                "stride": i2h_stride,
                "pad": i2h_pad,
                "dilate": i2h_dilate,
            },
            "h2h": {"kernel": h2h_kernel, "pad": same, "dilate": h2h_dilate},
        }
        probe = sym.Convolution(
            sym.var("x"),
            num_filter=num_hidden,
            layout=conv_layout,
            name="probe",
            **self._windows["i2h"],
        )
        self._state_shape = 0, *probe.infer_shape(x=input_shape)[1][0][1:]

    @property
    def state_info(self) -> list[dict[str, Any]]:
        info = {"shape": self._state_shape, "__layout__": self._layout}
        return [dict(info) for _ in range(self._states)]

    def _projected(
        self, data: Symbol, source: str, weight: Symbol, bias: Symbol, name: str
    ) -> Symbol:
        options = self._windows[source] | {"layout": self._layout, "name": name}
        filters = len(self._gates) * self._num_hidden
        return sym.Convolution(data, weight, bias, num_filter=filters, **options)


class ConvRNNCell(_Convolutional, RNNCell):
    __doc__ = f"An `RNNCell`. {_Convolutional.__doc__}"


class ConvLSTMCell(_Convolutional, LSTMCell):
    __doc__ = f"An `LSTMCell`. {_Convolutional.__doc__}"


class ConvGRUCell(_Convolutional, GRUCell):
    __doc__ = f"A `GRUCell`. {_Convolutional.__doc__}"

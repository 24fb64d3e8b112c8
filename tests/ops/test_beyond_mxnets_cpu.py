"""Settings for which MXNet has no CPU kernel, and so no golden results."""

import numpy as np
import pytest

import workbench as wb
from golden.sequences import in_a_row
from support.gradients import bind, check_gradients, random_arguments
from support.models import assert_close, run_onnx
from workbench.export.onnx_graph import translate
from workbench.graph.shapes import infer
from workbench.graph.symbol import heads_of

x = wb.sym.var("x")
BOX = {"kernel": (3, 2, 2), "stride": (2, 1, 2), "pad": (1, 0, 1), "num_group": 2}
LSTM = {"mode": "lstm", "state_size": 3, "state_outputs": True, "name": "op"}
CLIPPED = {"lstm_state_clip_min": -0.3, "lstm_state_clip_max": 0.4}


def output_of(symbol, values, dtype=np.float64):
    return bind(symbol, values, dtype).forward()[0].asnumpy()


def output_in_onnx(symbol, values):
    heads, params = heads_of(symbol), {k: v for k, v in values.items() if k != "x"}
    model = translate(heads, params, infer(heads, {k: v.shape for k, v in values.items()}))
    return run_onnx(model.SerializeToString(), x=values["x"])[0]


def test_deconvolution_of_volumes_is_the_transpose_of_convolution():
    layer = wb.sym.Deconvolution(x, num_filter=4, adj=(1, 0, 0), no_bias=False, name="op", **BOX)
    values = random_arguments(layer, x=(2, 2, 2, 2, 3))
    found = output_of(layer, values)
    forward = wb.sym.Convolution(x, num_filter=2, no_bias=True, name="op", **BOX)
    executor = bind(forward, {"x": found * 0, "op_weight": values["op_weight"]})
    executor.forward(is_train=True)
    executor.backward(wb.nd.array(values["x"], dtype="float64"))
    expected = executor.grad_dict["x"].asnumpy() + values["op_bias"][:, None, None, None]
    np.testing.assert_allclose(found, expected)
    assert_close(output_of(layer, values, np.float32), expected)
    assert_close(output_in_onnx(layer, values), expected)
    check_gradients(layer, values)


@pytest.mark.parametrize("layout", ["NWC", "NHWC", "NDHWC"])
@pytest.mark.parametrize("operator", [wb.sym.Convolution, wb.sym.Deconvolution])
def test_channels_may_come_last(operator, layout):
    rank = len(layout) - 2
    settings = {"kernel": (2, 1, 3)[:rank], "num_filter": 3, "no_bias": False, "name": "op"}
    usual, last = operator(x, **settings), operator(x, layout=layout, **settings)
    values = random_arguments(usual, x=(2, 2, *(4, 2, 3)[:rank]))
    moved = {name: np.moveaxis(a, 1, -1) if a.ndim > 1 else a for name, a in values.items()}
    expected = np.moveaxis(output_of(usual, values), 1, -1)
    assert_close(output_of(last, moved, np.float32), expected)
    assert_close(output_in_onnx(last, moved), expected)
    check_gradients(last, moved)


@pytest.mark.long_after(1)
@pytest.mark.parametrize(
    "settings", [{"projection_size": 2}, CLIPPED, CLIPPED | {"projection_size": 2, "layout": "NTC"}]
)
def test_the_gradients_of_a_varied_lstm(settings):
    lengths = wb.sym.BlockGrad(wb.sym.round(wb.sym.var("lengths")))
    both_ways = {"num_layers": 2, "bidirectional": True, "use_sequence_length": True}
    layer = wb.sym.Recurrent(x, sequence_length=lengths, **LSTM, **both_ways, **settings)
    net = in_a_row(wb.sym, layer)
    values = random_arguments(net, x=(3, 3, 2), lengths=(3,))
    check_gradients(net, values | {"lengths": np.array([3.0, 1, 2])})


def test_an_lstm_clips_its_cell_before_it_gives_its_output():
    layer = wb.sym.Recurrent(x, num_layers=1, **LSTM, **CLIPPED)
    values = random_arguments(layer, x=(4, 5, 2))
    data, *arrays = values.values()
    hidden = cell = np.zeros((5, 3))
    for step in data:
        sums = step @ arrays[0].T + hidden @ arrays[1].T + arrays[2] + arrays[3]
        enter, forget, _, leave = np.split(1 / (1 + np.exp(-sums)), 4, axis=1)
        cell = (forget * cell + enter * np.tanh(sums[:, 6:9])).clip(-0.3, 0.4)
        hidden = leave * np.tanh(cell)
    assert {-0.3, 0.4} < set(cell.flat)
    np.testing.assert_allclose(output_of(layer[1], values)[0], hidden)
    np.testing.assert_allclose(output_of(layer[2], values)[0], cell)


@pytest.mark.parametrize(("catches", "expected"), [(False, np.nan), (True, -0.3)])
def test_clipping_may_catch_nan(catches, expected):
    cell = wb.sym.Recurrent(x, num_layers=1, lstm_state_clip_nan=catches, **LSTM, **CLIPPED)[2]
    values = random_arguments(cell, x=(1, 1, 2)) | {"x": np.full((1, 1, 2), np.nan)}
    np.testing.assert_array_equal(output_of(cell, values), np.full((1, 1, 3), expected))

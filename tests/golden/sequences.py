"""Cases for attention, for recurrent operators, layers and cells, and for clipping by norm."""

import functools
import math
import tempfile
from pathlib import Path

import numpy as np

from golden import store
from golden.operators import Case, Values, grid

STEPS, BATCH, FEATURES, UNITS = 4, 3, 2, 3
LENGTHS = 4, 1, 3
GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


class Fixed(Values):
    """`kind` holds the values."""

    def draw(self, generator):
        return np.array(self.kind, float).reshape(self.shape)


class Small(Values):
    """Weights that leave the gates unsaturated, so that no gradient is mere rounding."""

    def draw(self, generator):
        return generator.normal(0, 0.5, self.shape)


class AllOutputs(Case):
    """Outputs of several shapes, in one row."""

    def symbol(self, mx):
        variables = [mx.sym.var(f"in{i}") for i in range(len(self.inputs))]
        namespace = (
            mx.sym.contrib if hasattr(mx, "contrib") and "arange" in self.operator else mx.sym
        )
        operator = getattr(namespace, self.operator.removeprefix("_contrib_"))
        return in_a_row(mx.sym, operator(*variables, name="op", **self.attributes))


def in_a_row(F, outputs):
    return F.concat(*(output.reshape((-1,)) for output in outputs), dim=0)


def array_shapes(attributes):
    """Of each layer's and direction's two weights, and then of their biases."""
    sides, rows = 1 + attributes["bidirectional"], GATES[attributes["mode"]] * UNITS
    widths = [FEATURES] * sides + [sides * UNITS] * sides * (attributes["num_layers"] - 1)
    weights = [(rows, columns) for width in widths for columns in (width, UNITS)]
    return weights + [(rows,)] * len(weights)


def recurrent_case(operator, attributes):
    attributes = attributes | {"state_size": UNITS}
    rows, is_packed = (
        attributes["num_layers"] * (1 + attributes["bidirectional"]),
        operator == "RNN",
    )
    data = (BATCH, STEPS) if attributes.get("layout") == "NTC" else (STEPS, BATCH)
    states = [(rows, BATCH, UNITS)] * (1 + (attributes["mode"] == "lstm"))
    others = states * attributes.get("use_state", is_packed)
    others += [Fixed((BATCH,), LENGTHS)] * attributes.get("use_sequence_length", False)
    shapes = array_shapes(attributes)
    if is_packed:
        others.insert(0, Small((sum(map(math.prod, shapes)),)))
    else:
        others += map(Small, shapes)
    return AllOutputs(operator, [(*data, FEATURES), *others], attributes)


def attention_cases():
    def case(queries, keys, *hiding, **attributes):
        sequences = (2, queries, 4), (2, keys, 4), (2, keys, 6)
        return AllOutputs("Attention", [*sequences, *hiding], {"num_heads": 2} | attributes)

    lengths, none_for_one = Fixed((2,), (2, 4)), Fixed((2,), (0, 3))
    return [
        case(3, 5, num_heads=1),
        case(3, 5, output_weights=True),
        case(4, 4, causal=True),
        case(2, 5, causal=True),
        case(3, 5, lengths, use_valid_length=True),
        case(3, 5, none_for_one, use_valid_length=True, output_weights=True),
        case(2, 5, Values((2, 5), 2), use_mask=True),
        case(3, 5, Values((1, 3, 5), 3), use_mask=True),
        case(
            4, 4, lengths, Values((2, 4, 4), 2), causal=True, use_valid_length=True, use_mask=True
        ),
    ]


SINGLE = grid(mode=GATES, num_layers=[1], bidirectional=[False])
DEEP = grid(mode=GATES, num_layers=[2], bidirectional=[False, True], state_outputs=[True])
RAGGED = [attributes | {"use_sequence_length": True} for attributes in DEEP]

FROM_MXNET = [
    *(recurrent_case("RNN", attributes) for attributes in SINGLE + DEEP),
    AllOutputs("slice_like", [(3, 4, 5), (2, 3, 5)], {}),
    AllOutputs("slice_like", [(1, 4, 5), (2, 3, 5)], {"axes": (1,)}),
    AllOutputs("_contrib_arange_like", [(2, 3)], {"axis": 1}, False),
    AllOutputs("_contrib_arange_like", [(2, 3)], {"start": 2, "step": 0.5}, False),
]
# MXNet's RNN takes lengths only on a GPU.
FROM_PYTORCH = [
    *(recurrent_case("RNN", attributes) for attributes in RAGGED),
    *(recurrent_case("Recurrent", attributes | {"layout": "NTC"}) for attributes in RAGGED[1::2]),
    *(recurrent_case("Recurrent", attributes | {"use_state": True}) for attributes in SINGLE),
    *attention_cases(),
    AllOutputs("Ensemble", [(3, 4, 2)], {}),
]
CASES = FROM_MXNET + FROM_PYTORCH
# Finite differences would also move the lengths and the masks.
SMOOTH_CASES = [*FROM_MXNET[: len(SINGLE)], *attention_cases()[:4]]


def stack(rnn):
    cells = rnn.SequentialRNNCell()
    for cell in (rnn.LSTMCell(UNITS), rnn.DropoutCell(0), rnn.GRUCell(2)):
        cells.add(cell)
    return cells


def both_ways(rnn):
    return rnn.BidirectionalCell(rnn.GRUCell(UNITS), rnn.LSTMCell(UNITS))


def call(block, x, states, lengths):
    return block(x, states)


def call_without_states(block, x, states, lengths):
    return block(x), []


def unroll(block, x, states, lengths):
    return block.unroll(STEPS, x, states, "TNC", merge_outputs=True)


def unroll_ragged(block, x, states, lengths):
    return block.unroll(STEPS, x, None, "TNC", merge_outputs=True, valid_length=lengths)


BLOCKS = {
    "RNN": (lambda rnn: rnn.RNN(UNITS), call),
    "RNN tanh NTC": (lambda rnn: rnn.RNN(UNITS, 1, "tanh", "NTC"), call_without_states),
    "LSTM": (lambda rnn: rnn.LSTM(UNITS), call),
    "LSTM deep": (lambda rnn: rnn.LSTM(UNITS, 2, bidirectional=True), call),
    "GRU": (lambda rnn: rnn.GRU(UNITS), call_without_states),
    "RNNCell": (lambda rnn: rnn.RNNCell(UNITS), unroll),
    "LSTMCell": (lambda rnn: rnn.LSTMCell(UNITS), unroll),
    "GRUCell": (lambda rnn: rnn.GRUCell(UNITS), unroll),
    "SequentialRNNCell": (stack, unroll),
    "SequentialRNNCell ragged": (stack, unroll_ragged),
    "BidirectionalCell": (both_ways, unroll),
    "BidirectionalCell ragged": (both_ways, unroll_ragged),
}


def block_results(mx, name, is_hybrid=False):
    """Outputs, last states and gradients. Arrays go by their names in a saved file."""
    generator, (make, use) = np.random.RandomState(0), BLOCKS[name]

    def drawn(shape, scale=1.0):
        return mx.nd.array(generator.normal(0, scale, shape))

    block, x, lengths = make(mx.gluon.rnn), drawn((STEPS, BATCH, FEATURES)), mx.nd.array(LENGTHS)
    block.initialize()
    block.hybridize(is_hybrid)
    states = [drawn(state.shape) for state in block.begin_state(batch_size=BATCH)]
    use(block, x, states, lengths)
    with tempfile.TemporaryDirectory() as folder:
        block.save_parameters(file := str(Path(folder) / "block.params"))
        saved = {key: drawn(array.shape, 0.5) for key, array in sorted(mx.nd.load(file).items())}
        mx.nd.save(file, saved)
        block.load_parameters(file)
    x.attach_grad()
    with mx.autograd.record():
        output, last = use(block, x, states, lengths)
        row = in_a_row(mx.nd, [output, *last])
    row.backward(drawn(row.shape))
    found = {"outputs": row.asnumpy(), "gradient of x": x.grad.asnumpy()}
    for parameter in block.collect_params().values():
        (key,) = (
            k for k, a in saved.items() if np.array_equal(a.asnumpy(), parameter.data().asnumpy())
        )
        found[f"gradient of {key}"] = parameter.grad().asnumpy()
    return found


def exported_lstm(mx):
    """The two files that Gluon exports, with some samples and their scores."""
    net, x = mx.gluon.nn.HybridSequential(), np.random.RandomState(0).normal(size=(3, 5, 2))
    net.add(mx.gluon.rnn.LSTM(UNITS, 2, "NTC", bidirectional=True), mx.gluon.nn.Dense(4))
    mx.random.seed(0)
    net.initialize(mx.init.Normal(0.5))
    net.hybridize()
    found = {"x": np.float32(x), "scores": net(mx.nd.array(x)).asnumpy()}
    with tempfile.TemporaryDirectory() as folder:
        net.export(f"{folder}/net")
        return found | {file.name: np.fromfile(file, np.uint8) for file in Path(folder).iterdir()}


CLIP_NORM, CLIPPED_STEPS = 0.5, 12


def clipping_problem():
    """Samples, their classes, and the starting values of a dense layer."""
    generator = np.random.RandomState(0)
    x, weight = generator.normal(size=(10, 4)), generator.normal(size=(3, 4))
    return np.float32(x), x[:, :3].argmax(axis=1), {"fc_weight": weight, "fc_bias": np.ones(3)}


@functools.cache
def stored():
    return store.load("sequences_mxnet") | store.load("sequences_pytorch")

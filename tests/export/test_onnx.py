import json

import numpy as np
import onnx
import pytest

import workbench as wb
from golden import compat, operators, sequences
from support.gradients import bind, random_arguments
from support.models import assert_close, run_onnx
from support.tasks import CLASSIFIERS
from workbench.export.onnx_builder import RULES
from workbench.export.onnx_graph import encode_onnx, translate
from workbench.graph.inference import without_labels
from workbench.graph.shapes import infer
from workbench.graph.symbol import heads_of

SHAPES = {
    "linear": (10,),
    "logistic": (10,),
    "tabular": (10,),
    "resnet50": (3, 40, 40),
    "vit": (3, 28, 28),
    "mlp": (1, 8, 8),
    "custom": (1, 8, 8),
    "lstm": (1, 8, 8),
    "lenet": (1, 28, 28),
    "convnet": (3, 12, 12),
    "resnet18": (3, 40, 40),
    "alexnet": (3, 67, 67),
    "googlenet": (3, 256, 256),
    "inception-bn": (3, 224, 224),
}
FURTHER = [case for case in compat.CASES if case.operator in RULES]
CASES = operators.CASES + sequences.CASES
CASES += [case for case in FURTHER if not case.attributes.get("output_mean_var")]
PREDICTING = [case for case in CASES if case.attributes.get("mode") != "always"]


@pytest.mark.long_after(11)
@pytest.mark.parametrize("operator", sorted({case.operator for case in PREDICTING}))
def test_operator(operator):
    for case in (case for case in PREDICTING if case.operator == operator):
        symbol = case.symbol(wb)
        values, heads = case.values(symbol), without_labels(heads_of(symbol))
        used = wb.sym.Symbol(heads)
        names = used.list_arguments() + used.list_auxiliary_states()
        shapes = infer(heads, {name: values[name].shape for name in names})
        first = {names[0]: values[names[0]]}
        model = translate(heads, {name: values[name] for name in names[1:]}, shapes)
        onnx.checker.check_model(model, full_check=True)
        (found,) = run_onnx(model.SerializeToString(), **first)
        expected = operators.results(wb, case._replace(is_train=False))["output"]
        np.testing.assert_allclose(found, expected, 1e-4, 1e-5, err_msg=str(case), strict=False)
        assert found.shape == expected.shape, case


LSTM = {"mode": "lstm", "state_size": 4, "num_layers": 1}


@pytest.mark.parametrize(
    ("operator", "attributes", "message"),
    [
        ("gamma", {}, "gamma mine cannot be written as ONNX"),
        ("LayerNorm", {"output_mean_var": True}, "LayerNorm mine .* output_mean_var"),
        ("Recurrent", LSTM | {"projection_size": 2}, "Recurrent mine .* projection_size"),
    ],
)
def test_what_it_cannot_hold_is_named(operator, attributes, message):
    heads = heads_of(getattr(wb.sym, operator)(wb.sym.var("x"), name="mine", **attributes))
    with pytest.raises(ValueError, match=message):
        translate(heads, {}, infer(heads, {"x": (2, 3, 4)}))


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.long
def test_zoo_network(name):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(3, *SHAPES[name])) + generator.normal(size=3).reshape(
        3, *[1] * len(SHAPES[name])
    )
    data = wb.datasets.load((x, [0, 1, 2]), val=0)
    he = {"name": "xavier", "rnd_type": "gaussian", "factor_type": "in"}
    he["magnitude"] = 1 if name.startswith("resnet") else 1.7  # shortcuts add to the signal
    levels = {"name": "uniform", "scale": 0.1}
    starts = dict.fromkeys(("bias", "beta", "mean"), levels)
    run = wb.Run(name, data, optimizer="sgd", initializer=he, initializer_for=starts)
    path, _ = run.export("net", format="onnx")
    expected = run.predict(x)
    assert abs(expected[0] - expected[1]).max() > 1e-3
    assert_close(run_onnx(path, x=x)[0], expected)


def test_it_takes_any_batch_has_no_label_and_needs_no_data(data):
    run = wb.Run("lenet", data, epochs=2).fit()
    path, info = wb.Run.open(run.dir).export("out/net.onnx", at=1)
    model, card = onnx.load(path), json.loads(info.read_bytes())
    (declared,) = model.graph.input
    assert [side.dim_param or side.dim_value for side in declared.type.tensor_type.shape.dim] == [
        "batch",
        1,
        16,
        16,
    ]
    assert json.loads(model.metadata_props[0].value) == card
    assert card["classes"] == run.classes
    for x in (data.val.arrays()[0][:size] for size in (1, 7)):
        assert_close(run_onnx(path, x=x * card["scaling"]["scale"])[0], run.predict(x, at=1))


@pytest.mark.parametrize("format", ["onnx", "mxnet"])
def test_a_users_operator_is_refused_by_name(data, tmp_path, format):
    @wb.operator.register
    class Twice(wb.operator.Operator):
        def forward(self, x):
            return 2 * x

        def backward(self, d_out, out, x):
            return 2 * d_out

    net = wb.sym.FullyConnected(wb.sym.Twice(wb.sym.var("data"), name="mine"), num_hidden=3)
    with pytest.raises(ValueError, match="Twice mine"):
        wb.Run(net, data).export("out/net", format)
    assert not (tmp_path / "out").exists()


def lengths_of(x):
    return (x.sum(axis=(1, 2)) > 0) + 2


WITH_A_BATCH = {
    "norms": lambda F, x: F.GroupNorm(F.InstanceNorm(F.LayerNorm(x, axis=1)), num_groups=2),
    "masks": lambda F, x: F.SequenceMask(x, lengths_of(x), True, -1, axis=1),
    "last steps": lambda F, x: F.SequenceLast(x, lengths_of(x), True, axis=1),
    "reversed": lambda F, x: F.SequenceReverse(x.swapaxes(0, 1), lengths_of(x), True),
    "copies": lambda F, x: x.tile((2, 1, 2)).repeat(2, axis=0).repeat(3),
    "broadcasts": lambda F, x: (
        x.mean(1, True).broadcast_to((0, 4, 0)).max(2, True).broadcast_like(x)
    ),
    "taken": lambda F, x: x.take(x.argsort(0).flatten().slice_axis(1, 0, 2) * 2).take(x.max(), 2),
    "largest": lambda F, x: F.stack(*x.topk(1, 2, "both"), axis=1),
    "mask of the largest": lambda F, x: x.topk(None, 3, "mask"),
    "chosen": lambda F, x: F.where(lengths_of(x) - 2, x, x.sort(0)),
    "products": lambda F, x: x @ x.swapaxes(1, 2) @ x.mean((0, 2)),
}


@pytest.mark.parametrize("name", WITH_A_BATCH)
def test_an_operator_leaves_the_batch_size_free(name):
    symbol, generator = WITH_A_BATCH[name](wb.sym, wb.sym.var("x")), np.random.default_rng(0)
    params = random_arguments(symbol, x=(1, 4, 3))
    del params["x"]
    model = encode_onnx(heads_of(symbol), params, {"x": (4, 3)}, {})
    for size in (1, 5):
        x = generator.normal(size=(size, 4, 3))
        expected = bind(symbol, params | {"x": x}, np.float32).forward()[0].asnumpy()
        np.testing.assert_allclose(run_onnx(model, x=x)[0], expected, 1e-4, 1e-5, strict=True)

"""Files that pass between the workbench and real MXNet. `make golden` runs this."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from golden import model_zoo, operators, sequences
from support.models import assert_close
from support.photos import write_tree
from support.tasks import CLASSIFIERS
from workbench.graph.for_mxnet import in_mxnets_operators

PRELUDE = "import mxnet as mx, numpy as np\nfrom golden import model_zoo\n"
SIDES = {"alexnet": 67, "googlenet": 256, "inception-bn": 224}


def in_mxnet(code, is_recurrent=False):
    """The array that `code` leaves in `result`. With MKL-DNN off, an RNN predicts wrongly."""
    settings = {"PYTHONPATH": str(Path(__file__).parents[1])}
    settings["MXNET_MKLDNN_ENABLED"] = str(int(is_recurrent))
    program = f"{PRELUDE}{code}\nnp.save('result.npy', result)"
    subprocess.run(
        [os.environ["MXNET_PYTHON"], "-c", program], env=os.environ | settings, check=True
    )
    return np.load("result.npy")


@pytest.mark.parametrize("name", model_zoo.SIDES)
def test_we_read_what_mxnet_exports(name):
    expected, x = (
        in_mxnet(f"result = model_zoo.export(mx, {name!r})['logits']"),
        model_zoo.inputs(name),
    )
    assert_close(
        wb.model.load(f"{name}-0000.params", shape=x.shape[1:], scale=1).predict(x), expected
    )


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_mxnet_reads_what_we_export(name):
    side = SIDES.get(name, 32)
    x = np.random.default_rng(0).normal(size=(3, 3, side, side)).astype(np.float32)
    run = wb.Run(name, wb.datasets.load((x, [0, 1, 2]), val=0), lr=1e-5, epochs=1).fit()
    run.export("net", "mxnet")
    np.save("x.npy", x)
    found = in_mxnet(
        "symbol, arguments, statistics = mx.model.load_checkpoint('net', 0)\n"
        "x = {symbol.list_arguments()[0]: np.load('x.npy')}\n"
        "executor = symbol.simple_bind(mx.cpu(), 'null', **{k: v.shape for k, v in x.items()})\n"
        "executor.copy_params_from(arguments, statistics)\n"
        "result = executor.forward(**x)[0].asnumpy()",
        is_recurrent=name == "lstm",
    )
    assert_close(found, run.predict(x))


def test_mxnet_reads_our_graph_of_each_operator():
    for number, case in enumerate(operators.CASES):
        case.symbol(wb).save(f"{number}.json")
    found = in_mxnet(
        "from golden import operators\n"
        "result = []\n"
        "for number, case in enumerate(operators.CASES):\n"
        "    ours, own = mx.sym.load(f'{number}.json'), case.symbol(mx)\n"
        "    shapes = {name: array.shape for name, array in case.values(own).items()}\n"
        "    result.append(ours.infer_shape(**shapes) == own.infer_shape(**shapes))"
    )
    assert [str(case) for case, fits in zip(operators.CASES, found, strict=True) if not fits] == []


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_mxnet_reads_what_we_pack(suffix):
    wb.recordio.pack_folder(write_tree(suffix=suffix), "set", resize=30)
    how = {"path_imgrec": "set.rec", "path_imgidx": "set.idx", "path_imglist": "set.lst"}
    how |= {"data_shape": (3, 24, 24), "batch_size": 20}
    found = in_mxnet(
        f"batch = mx.io.ImageRecordIter(**{how}).next()\n"
        "result = np.append(batch.data[0].asnumpy(), batch.label[0].asnumpy())"
    )
    batch = wb.io.ImageRecordIter(**how).next()
    np.testing.assert_array_equal(found, np.append(batch.data[0], batch.label[0]))


@pytest.mark.parametrize(
    "case",
    [  # MXNet's RNN takes lengths only on a GPU
        case
        for case in sequences.CASES
        if case.operator == "Attention" or case.attributes.get("use_state")
    ]
    + [sequences.recurrent_case("Recurrent", sequences.DEEP[-3] | {"layout": "NTC"})],
    ids=str,
)
def test_mxnet_computes_our_spelling_of_what_it_lacks(case):
    symbol = case.symbol(wb)
    in_mxnets_operators(symbol, {}).save("net.json")
    np.savez("values.npz", **case.values(symbol))
    found = in_mxnet(
        "values = {name: mx.nd.array(a) for name, a in np.load('values.npz').items()}\n"
        "result = mx.sym.load('net.json').eval(**values)[0].asnumpy()",
        is_recurrent=case.operator == "Recurrent",
    )
    assert_close(found[None], operators.results(wb, case)["output"][None])

"""What is written is read back the same."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import workbench as wb
from support.models import assert_close, run_onnx
from support.runs import assert_same_params
from workbench.formats.idx import encode_idx, read_idx
from workbench.formats.params import decode_params, encode_params
from workbench.formats.tensors import decode_tensors, encode_tensors

in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

DTYPES = st.sampled_from(["f2", "f4", "f8", "u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8", "?"])
ARRAYS = arrays.arrays(DTYPES.map(np.dtype), arrays.array_shapes(max_dims=4, max_side=3))
NAMES = st.text(max_size=8).filter(lambda name: name != "__metadata__")
NAMED = st.dictionaries(NAMES, ARRAYS | ARRAYS.map(np.transpose), max_size=4)
MAGIC = bytes.fromhex("0a23d7ce")
RECORDS = st.lists(st.binary(max_size=6) | st.just(MAGIC), max_size=6).map(b"".join)
LAYERS = st.sampled_from(
    [
        lambda x: wb.sym.Convolution(x, kernel=(3, 1), pad=(1, 0), num_filter=4),
        lambda x: wb.sym.Pooling(x, kernel=(2, 2), stride=(2, 2), pad=(1, 1), pool_type="avg"),
        lambda x: wb.sym.BatchNorm(x, fix_gamma=False),
        lambda x: wb.sym.LeakyReLU(x, act_type="prelu"),
        lambda x: wb.sym.Concat(x, x * 0.5 + 1),
        lambda x: wb.sym.Reshape(x, shape=(0, 0, -1, 1)),
    ]
)


def described(named):
    return {name: (array.dtype, array.shape, array.tobytes()) for name, array in named.items()}


@given(NAMED)
def test_params(named):
    values, names = decode_params(encode_params(list(named.values()), list(named)))
    assert described(dict(zip(names, values, strict=True))) == described(named)


@given(NAMED, st.dictionaries(NAMES, NAMES, min_size=1, max_size=2))
def test_safetensors(named, metadata):
    found, found_metadata = decode_tensors(encode_tensors(named, metadata))
    assert (described(found), found_metadata) == (described(named), metadata)


@in_one_folder
@given(arrays.arrays(np.uint8, arrays.array_shapes(max_dims=4, max_side=4)))
def test_idx(array):
    Path("a").write_bytes(encode_idx(array))
    np.testing.assert_array_equal(read_idx("a"), array, strict=True)


@in_one_folder
@given(
    st.lists(
        st.tuples(RECORDS, st.lists(st.floats(width=32, allow_nan=False), min_size=1, max_size=3))
    )
)
def test_records(records):
    with wb.recordio.MXIndexedRecordIO("a.idx", "a.rec", "w") as writer:
        for key, (content, labels) in enumerate(records):
            writer.write_idx(key, wb.recordio.pack((0, labels, key, 0), content))
    with wb.recordio.MXIndexedRecordIO("a.idx", "a.rec", "r") as reader:
        found = [wb.recordio.unpack(reader.read_idx(key)) for key in reversed(reader.keys)]
    assert [(content, header.label.tolist()) for header, content in found] == records[::-1]


@pytest.mark.long_after(1)
@pytest.mark.parametrize("format", ["mxnet", "safetensors", "onnx"])
@settings(in_one_folder, max_examples=12)
@given(
    st.lists(LAYERS, max_size=4),
    st.sets(st.text(min_size=1).map("<{}>".format), min_size=2, max_size=3),
)
def test_models(format, layers, classes):
    net, x = wb.sym.var("data"), np.random.default_rng(0).normal(size=(len(classes), 2, 5, 4))
    for layer in layers:
        net = layer(net)
    data = wb.datasets.load((x, sorted(classes)), val=0)
    run = wb.Run(wb.sym.FullyConnected(net, num_hidden=len(classes)), data, epochs=1).fit(
        progress=False
    )
    path, *_, card = run.export("net", format)
    assert json.loads(card.read_bytes())["classes"] == sorted(classes)
    if format == "onnx":
        assert_close(run_onnx(path, x=x)[0], run.predict(x))
    else:
        model = wb.model.load(path)
        assert model.symbol.tojson() == wb.Run.open(run.dir).symbol.tojson()
        assert model.classes == run.classes
        assert_same_params({name: model.params[name] for name in run.params}, run.params)

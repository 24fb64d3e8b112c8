import inspect

import numpy as np
import pytest

import workbench as wb
from golden import operators, store
from golden.compat import everyday_operators, further_settings, stored
from golden.sequences import AllOutputs, in_a_row
from support.gradients import check_gradients, random_arguments

nd = wb.nd
BOX = {"begin": (0, 1), "end": (2, 3)}


@pytest.mark.long_after(39)
@pytest.mark.parametrize("case", everyday_operators.CASES + further_settings.CASES, ids=str)
def test_arrays_and_reloaded_graphs_agree_with_mxnet(case):
    symbol = case.symbol(wb)
    assert wb.sym.load_json(symbol.tojson()).tojson() == symbol.tojson()
    arrays = {name: nd.array(values) for name, values in case.values(symbol).items()}
    for array in arrays.values():
        array.attach_grad()
    with wb.autograd.record():
        output = operators.function(nd, case.operator)(*arrays.values(), **case.attributes)
        output = in_a_row(nd, output) if isinstance(case, AllOutputs) else output
    weights = np.random.RandomState(1).normal(size=output.shape)
    output.backward(nd.array(weights, dtype=output.dtype))
    found = {"output": output} | arrays | {f"gradient of {k}": a.grad for k, a in arrays.items()}
    expected = stored()[str(case)]
    store.assert_agree({key: found[key].asnumpy() for key in expected}, expected)


@pytest.mark.parametrize(
    "build",
    [
        lambda x, y: wb.sym._internal._slice_assign(x, y.reshape(2, 1).tile((1, 2)), **BOX),
        lambda x, y: wb.sym._internal._slice_assign_scalar(x, scalar=2, **BOX),
        lambda x, y: wb.sym.batch_take(x, wb.sym.ones_like(y)),
        lambda x, y: wb.sym.fill_element_0index(x, y, wb.sym.ones_like(y)),
        lambda x, y: wb.sym.im2col(x.expand_dims(0), kernel=2, pad=1),
        lambda x, y: wb.sym.pad(x, "reflect", (1, 1, 3, 2)),
    ],
)
def test_gradients_that_mxnet_lacks(build):
    x, y = wb.sym.var("x", shape=(2, 4)), wb.sym.var("y", shape=(2,))
    check_gradients(net := build(x, y), random_arguments(net))


def test_a_product_has_a_gradient_at_zero():
    x = nd.array([[2, 0, 3], [0, 0, 5]])
    x.attach_grad()
    with wb.autograd.record():
        product = nd.prod(x, axis=1)
    product.backward()
    assert x.grad.tolist() == [[0, 6, 0], [0, 0, 0]]


def test_large_integers_stay_exact_in_a_graph():
    x = wb.sym.var("x", dtype="int64")
    net = wb.sym.cumsum(wb.sym.pad(wb.sym._internal._mod_scalar(x, 2**30), "constant", (1, 0)))
    (found,) = net.bind(wb.cpu(), [nd.array([2**60 + 2**29 + 1, 2], dtype="int64")]).forward()
    assert found.tolist() == [0, 2**29 + 1, 2**29 + 3]


@pytest.mark.parametrize(
    ("name", "shapes", "attributes", "message"),
    [
        ("Pad", [(2, 3)], {"mode": "edge", "pad_width": (1, 1)}, "two numbers for each axis"),
        ("Pad", [(3,)], {"mode": "reflect", "pad_width": (3, 0)}, "must be below the sides"),
        ("Crop", [(1, 1, 4, 4)], {}, "a second input, or h_w"),
        ("Crop", [(1, 1, 4, 4), (1, 1, 5, 2)], {"center_crop": True}, "cannot cut 5×2"),
        ("depth_to_space", [(1, 6, 2, 2)], {"block_size": 2}, "must divide the channels"),
        ("space_to_depth", [(1, 1, 2, 3)], {"block_size": 2}, "must divide the height"),
        ("space_to_depth", [(1, 0, 2, 2)], {"block_size": 2}, "not empty"),
        ("diag", [(2, 3)], {"k": 3}, "have no diagonal 3"),
        ("gather_nd", [(2,), (2, 3)], {}, "2 rows, but shape"),
        ("scatter_nd", [(4,), (1, 3)], {"shape": 5}, r"needs \(3,\)"),
        ("broadcast_axis", [(2, 1)], {"axis": 0, "size": 3}, "cannot broadcast"),
        ("split_v2", [(3,)], {"indices_or_sections": (1, 3)}, "leave a part"),
        ("ravel_multi_index", [(3, 2)], {"shape": (4, 4)}, r"needs \(2, 2\)"),
        ("col2im", [(1, 4, 5)], {"kernel": (2, 2), "output_size": (3, 3)}, r"needs \(1, 4, 4\)"),
        ("Pooling", [(1, 2, 3)], {"kernel": (1, 1), "layout": "NHWC"}, "needs data as NHWC"),
        ("Pooling", [(1, 1, 1, 4, 4)], {"kernel": (2, 2, 2)}, "volumes of at least 2×2×2"),
        ("LeakyReLU", [(3, 4), (3,)], {"act_type": "prelu"}, r"needs \(4,\)"),
    ],
)
def test_a_misfit_is_named(name, shapes, attributes, message):
    with pytest.raises(ValueError, match=message):
        getattr(nd, name)(*map(nd.ones, shapes), **attributes)


def test_an_index_out_of_range_is_named():
    with pytest.raises(IndexError, match=r"Axis 1 of shape \(2, 3\) has no index -4"):
        nd.gather_nd(nd.ones((2, 3)), nd.array([[0, 1], [-3, -4]]))


def test_the_manual_has_an_operators_own_words_once():
    manual = inspect.getdoc(nd.Pad)
    assert manual.count("Args:") == manual.count("pad_width:") == 1
    assert 'nearest value ("edge"), or a mirror image' in " ".join(manual.split())
    assert manual.index("constant_value: The value") < manual.index("out:") < manual.index(">>>")

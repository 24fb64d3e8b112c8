"""What the golden files cannot tell: bad input, and what MXNet lacks or gets wrong."""

import colorsys

import numpy as np
import pytest

import workbench as wb
from golden import compat, operators, store
from golden.compat.detection import ROTATED, detections, given
from golden.operators import Case
from support.gradients import check_gradients

nd = wb.nd
MODULES = "alignment detection image_operators linear_algebra warps contrib_operators"
CASES = [case for name in MODULES.split() for case in compat.MODULES[name].CASES]
ONE_OF_EACH = list({case.operator: case for case in CASES}.values())


@pytest.mark.parametrize("case", ONE_OF_EACH, ids=lambda case: case.operator)
def test_arrays_and_reloaded_graphs_compute_as_symbols_do(case):
    symbol = case.symbol(wb)
    assert wb.sym.load_json(symbol.tojson()).tojson() == symbol.tojson()
    arrays = map(nd.array, case.values(symbol).values())
    output = getattr(nd, case.operator)(*arrays, **case.attributes)
    output = operators.joined(nd, output) if isinstance(output, list) else output
    expected = compat.stored()[str(case)]["output"]
    store.assert_agree({"output": output.asnumpy()}, {"output": expected})


FILTERS = {"kernel": (2, 2), "num_filter": 2, "num_deformable_group": 2}
DIFFERENTIABLE_HERE = [
    Case("khatri_rao", [(2, 3), (1, 3), (4, 3)], {}),
    Case("khatri_rao", [(2, 3)], {}),
    Case("_image_flip_left_right", [(2, 3, 1)], {}),
    Case("_image_resize", [(3, 4, 2)], {"size": (3, 5), "interp": 2}),
    Case("_contrib_box_nms", [given(detections(6))], {"out_format": "center"}),
    Case(
        "_contrib_ModulatedDeformableConvolution",
        [(2, 2, 3, 2), (2, 16, 2, 1), (2, 8, 2, 1)],
        FILTERS,
    ),
]


@pytest.mark.parametrize("case", DIFFERENTIABLE_HERE, ids=lambda case: case.operator)
def test_gradients_that_mxnet_lacks(case):
    symbol = case.symbol(wb)
    check_gradients(symbol, case.values(symbol))


def test_the_gradient_of_rotated_regions_is_their_transpose():
    generator = np.random.default_rng(0)
    maps = nd.array(generator.normal(size=(2, 3, 6, 7)))
    maps.attach_grad()
    with wb.autograd.record():
        pooled = nd.contrib.RROIAlign(maps, nd.array(ROTATED), (2, 3), 0.5)
    pooled.backward(weights := nd.array(generator.normal(size=pooled.shape)))
    expected = (pooled * weights).sum().asscalar()
    assert (maps * maps.grad).sum().asscalar() == pytest.approx(expected, rel=1e-4)


def test_flips_keep_the_middle_of_an_odd_image():
    image = np.arange(15, dtype=np.uint8).reshape(3, 5, 1)
    flipped = nd.image.flip_left_right(nd.array(image, dtype="uint8"))
    np.testing.assert_array_equal(flipped.asnumpy(), image[:, ::-1], strict=True)


def test_no_saturation_leaves_the_grey_of_all_three_channels():
    grey = nd.image.random_saturation(nd.array([[[200, 100, 0]]]), 0, 0)
    np.testing.assert_allclose(grey.asnumpy(), np.full((1, 1, 3), 118.5), rtol=1e-6)


def test_jitter_turns_the_hue_both_ways_and_no_further():
    wb.random.seed(0)
    cyan = nd.array([[[0, 200, 200]]])
    pixels = (nd.image.random_color_jitter(cyan, 0, 0, 0, 0.1).asnumpy() for _ in range(100))
    hues = [colorsys.rgb_to_hsv(*pixel.ravel())[0] for pixel in pixels]
    assert 0.4 <= min(hues) < 0.42
    assert 0.58 < max(hues) <= 0.6


def test_bytes_are_resized_without_wrapping():
    edge = nd.array([[[0], [0], [255], [255]]], dtype="uint8")
    row = nd.image.resize(edge, (16, 1), interp=2).asnumpy().ravel()
    assert (row.dtype, row[0], row[-1]) == (np.uint8, 0, 255)
    assert (np.diff(row.astype(int)) >= 0).all()


def test_unsigned_bytes_cover_a_range_that_starts_below_zero():
    quantized = nd.contrib.quantize(nd.array([-9, -1, 0, 4, 9]), nd.array([-1]), nd.array([4]))
    assert quantized[0].asnumpy().tolist() == [0, 0, 51, 255, 255]
    floats = nd.contrib.dequantize(*quantized).asnumpy()
    np.testing.assert_allclose(floats, [-1, -1, 0, 4, 4], atol=1e-6)


def test_regions_of_a_negative_image_are_padding():
    maps, rois = nd.ones((1, 1, 4, 4)), nd.array([[-1, 0, 0, 2, 2], [0, 0, 0, 2, 2]])
    for pool in (nd.ROIPooling, nd.contrib.ROIAlign):
        assert pool(maps, rois, (1, 1), 1).asnumpy().ravel().tolist() == [0, 1]


def test_regions_may_be_whole_numbers():
    maps, rois = nd.arange(16).reshape(1, 1, 4, 4), nd.array([[0, 0, 1, 3, 2]], dtype="int32")
    assert nd.contrib.ROIAlign(maps, rois, (1, 1), 1).asscalar() == pytest.approx(7.5)


def test_a_sample_gets_at_least_the_minimum_of_negative_anchors():
    anchors = nd.contrib.MultiBoxPrior(nd.ones((1, 1, 3, 3)), sizes=0.2)
    inputs = anchors, nd.array([[[0, 0.4, 0.4, 0.6, 0.6]]]), nd.ones((1, 2, 9))
    classes = nd.contrib.MultiBoxTarget(
        *inputs, negative_mining_ratio=1, minimum_negative_samples=5
    )[2]
    assert sorted(classes.asnumpy()[0]) == [-1] * 3 + [0] * 5 + [1]


def test_a_mask_may_keep_nothing():
    assert nd.contrib.boolean_mask(nd.ones((2, 3)), nd.zeros(2)).shape == (0, 3)


def test_ctc_keeps_nan_visible():
    scores = nd.full((3, 1, 2), np.nan)
    assert np.isnan(nd.CTCLoss(scores, nd.ones((1, 1))).asscalar())


def ones(*shape):
    return nd.ones(shape)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nd.CTCLoss(ones(3, 1, 2), 2 * ones(1, 1)), "label from 0 to 1, not 2"),
        (
            lambda: nd.CTCLoss(ones(3, 1, 2), ones(1, 1), 4 * ones(1), use_data_lengths=True),
            "data_lengths from 0 to 3, not 4",
        ),
        (lambda: nd.CTCLoss(ones(3, 1, 2), ones(2, 1)), r"label as \(1, labels\)"),
        (lambda: nd.ROIPooling(ones(1, 1, 2, 2), ones(1, 5), (1, 1), 1), "one of the 1 images"),
        (lambda: nd.contrib.box_nms(ones(2, 6), score_index=2), "different columns"),
        (lambda: nd.contrib.BilinearResize2D(ones(1, 1, 2, 2), scale_width=2), "both scale_height"),
        (lambda: nd.image.crop(ones(4, 4, 3), 2, 0, 3, 1), "width must be .* at most 2"),
        (lambda: nd.image.normalize(ones(3, 2, 2), mean=(1, 2)), "does not fit the 3 channels"),
        (lambda: nd.linalg.gemm2(ones(2, 3), ones(2, 3)), "cannot multiply"),
        (lambda: nd.linalg.potrf(-ones(2, 2)), "potrf.* not positive definite"),
        (lambda: nd.linalg.inverse(ones(2, 2)), "inverse.* Singular"),
        (lambda: nd.linalg.maketrian(ones(4)), "no triangle has 4"),
        (lambda: nd.contrib.index_copy(ones(2, 1), -ones(1), ones(1, 1)), "from 0 to 1"),
        (lambda: nd.contrib.boolean_mask(ones(2, 1), ones(3)), "one number for each"),
        (lambda: wb.sym.contrib.boolean_mask(wb.sym.var("x"), wb.sym.var("y")), "hybridize"),
        (lambda: wb.sym.histogram(wb.sym.var("x"), 3), "range needs 2 values"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(wb.base.MXNetError, match=message):
        call()

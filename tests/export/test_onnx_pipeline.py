"""ONNX with its preprocessing. `test_every_task` has the other tasks."""

import json

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.notes import told
from support.photos import COLOURS, photo, write_tree
from support.tasks import customers, numbers, reviews

onnxruntime = pytest.importorskip("onnxruntime")


def exported(model):
    (file, _), warned = told(model.export, "whole.onnx", preprocessing=True)
    return onnxruntime.InferenceSession(file), warned


def columns(frame):
    return {
        name: own.to_numpy(float) if own.dtype.kind in "if" else own.fillna("").to_numpy(object)
        for name, own in frame.items()
    }


@pytest.mark.long_after(2)
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "how",
    [
        {},
        {"threshold": 0.2},
        {"threshold": 0.9, "positive": "no"},
        {"loss": "sigmoid_binary_cross_entropy"},
    ],
)
def test_raw_columns_give_probabilities_and_labels(how):
    frame = (
        customers()
        .assign(serial=1e10 + numbers(400)[:, 0].astype(float))
        .rename(columns={"calls": "label"})
    )
    frame.loc[::9, "age"], frame.loc[::11, "plan"] = np.nan, None
    run = wb.Run("auto", frame, label="churn", epochs=2, **how).fit()
    session, warned = exported(run)
    new = frame.drop(columns="churn").replace("pro", "unheard of")
    probabilities, labels = session.run(["probabilities", "predicted label"], columns(new))
    assert warned == ""
    np.testing.assert_allclose(probabilities, run.predict(new), atol=1e-5)
    assert list(labels) == list(run.predict_table(new).label)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["no", "yes"]
    np.testing.assert_allclose(wb.model.load("whole.onnx").predict(new), probabilities, atol=1e-5)


def test_it_says_which_steps_it_cannot_express():
    frame = pd.DataFrame(
        {"review": reviews()[0], "day": pd.date_range("2020", periods=120, freq="7h")}
    )
    run = wb.Run("auto", frame.assign(price=900 + 50 * numbers()[:, 0]), epochs=2).fit()
    session, warned = exported(wb.model.load(run.dir))
    assert "finding the words in 'review'" in warned
    assert "reading the dates in 'day', so it takes days since 1970" in warned
    assert len(json.loads(session.get_modelmeta().custom_metadata_map["steps_left_out"])) == 2
    flags = [[word in text.split() for word in run.columns[0].categories] for text in frame.review]
    days = (frame.day - pd.Timestamp(0)) / pd.Timedelta("1D")
    (prices,) = session.run(None, {"review": np.float32(flags), "day": days.to_numpy()})
    np.testing.assert_allclose(prices, run.predict(frame), rtol=1e-5)


@pytest.mark.parametrize(
    "how", [{}, {"resize": 37, "interpolation": "bicubic"}, {"shape": (1, 20, 30)}]
)
@pytest.mark.parametrize("size", [(131, 90), (50, 77), (12, 12)])
def test_pixels_of_any_size_are_resized_and_cropped_as_photos_are(how, size):
    net = wb.sym.broadcast_mul(
        wb.sym.Flatten(wb.sym.var("data")), wb.sym.var("w", shape=(1, 1), init="one")
    )
    run = wb.Run(
        net, write_tree(), **{"shape": (3, 24, 24)} | how, loss=lambda out, _: out.mean(axis=1)
    )
    picture = photo(COLOURS["red"], size=size).convert("L" if run.sample_shape[0] == 1 else "RGB")
    (seen,) = exported(run)[0].run(None, {"data": np.atleast_3d(picture)[None]})
    # Pillow rounds to whole levels between its two passes.
    np.testing.assert_allclose(seen, run.predict(picture), atol=1.01 / 255)


def test_only_onnx_holds_it():
    run = wb.Run("mlp", "moons")
    for write in (
        lambda: run.export("a.safetensors", preprocessing=True),
        lambda: run.pack("a", preprocessing=True),
    ):
        with pytest.raises(ValueError, match="Only ONNX"):
            write()


def test_categories_may_be_padded_and_gaps_spelt_out():
    frame = customers()[["plan", "churn"]]
    frame.loc[::5, "plan"] = None
    with wb.cautions():
        run = wb.Run("mlp", frame, epochs=1).fit()
        path, _ = run.export("net", format="onnx", preprocessing=True)
        cells = [" pro", "plus ", "NA", "", "n/a", "unheard of"]
        expected = run.predict(frame[:6].assign(plan=cells))
    (found,) = onnxruntime.InferenceSession(path).run(["probabilities"], {"plan": cells})
    np.testing.assert_allclose(found, expected, atol=1e-6)

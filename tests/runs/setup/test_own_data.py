import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.photos import write_tree
from support.runs import assert_identical, blobs, python
from support.tables import FORMS, customers
from workbench.data.photos.augmentation import Augmentation

pytestmark = pytest.mark.filterwarnings("ignore:Left out", "ignore:Missing cells")

AUGMENTING = {"rand_crop": True, "pad": 2, "rand_mirror": True, "mean": (90, 100, 110), "std": 60}


@pytest.mark.long
def test_a_large_messy_imbalanced_table_trains_with_the_defaults():
    customers(200_000, rare_share=0.05).to_csv("big.csv", index=False)
    run = wb.Run("mlp", "big.csv").fit()
    assert run.baseline == pytest.approx(0.95, abs=1e-3)
    assert run.history[-1]["val_accuracy"] > 0.99


def test_large_targets_are_learnt_and_predicted_in_their_own_units():
    area = np.random.default_rng(0).uniform(30, 300, 2000)
    frame = pd.DataFrame({"area": area, "price": (2e5 + 4000 * area).round()})
    run = wb.Run("mlp", frame).fit()
    assert run.history[-1]["val_mae"] < 1e4
    table = wb.Run.open(run.dir).predict_table({"area": [100]})
    assert table.prediction[0] == pytest.approx(6e5, rel=0.02)


@pytest.mark.long
def test_a_reopened_run_predicts_on_tables_by_column_name():
    frame = customers(400)
    run = wb.Run("mlp", FORMS["german excel"](frame), epochs=3, threshold=0.7).fit()
    assert_identical(wb.Run.open(run.dir).fork(2).fit(), run)
    Path("a.csv").unlink()
    expected = run.predict(wb.datasets.load(frame, val=0).train.arrays()[0])
    new = frame.drop(columns=["churn", "remark"]).iloc[::-1, ::-1].assign(extra=1)
    new.to_parquet("new.parquet")
    python(
        f"import pandas, workbench as wb; run = wb.Run.open({str(run.dir)!r})\n"
        "run.predict_table(pandas.read_parquet('new.parquet')).to_parquet('out.parquet')"
    )
    table = pd.read_parquet("out.parquet").sort_values("name")
    assert list(table) == ["name", "label", "P(gone)", "P(stayed)"]
    np.testing.assert_allclose(table.iloc[:, 2:], expected, atol=1e-6)
    assert table.label.tolist() == np.where(expected[:, 1] > 0.7, "stayed", "gone").tolist()
    with pytest.warns(UserWarning, match="none of its 3 known categories.*such as 'Oslo'"):
        assert run.predict(new[:1].assign(city="Oslo")).shape == (1, 2)
    with pytest.raises(ValueError, match="it lacks the columns 'spend'"):
        run.predict(new.drop(columns="spend"))


def test_a_table_that_was_loaded_by_itself_is_scored_with_the_runs_encoding():
    run, other = (
        wb.Run("mlp", customers(), epochs=1).fit(),
        customers(seed=1).query("city != 'Köln'"),
    )
    assert run.evaluate(wb.datasets.load(other, val=0)) == run.evaluate(other)


def test_one_row_is_read_as_the_training_table_was():
    Path("t.csv").write_text("d;x;y\n" + "13/01/2024;1,5;a\n02/03/2024;2000;b\n" * 9, "utf-8")
    Path("one.csv").write_text("d;x\n02/03/2024;2.000\n", "utf-8")
    run = wb.Run("mlp", "t.csv")
    np.testing.assert_allclose(run.predict("one.csv"), run.predict("t.csv")[1:2], atol=1e-6)


def test_the_csv_recipe_on_mnist(outside_data):
    mnist = wb.datasets.load(outside_data / "mnist")
    for name, (x, y) in {"train.csv": mnist.train.arrays(), "test.csv": mnist.val.arrays()}.items():
        cells = np.array([f"{i},".encode() for i in range(256)], "S4")
        rows = cells[np.column_stack([y.astype(np.uint8), x.reshape(len(x), -1)])]
        Path(name).write_bytes(b"\n".join(row.tobytes().replace(b"\0", b"")[:-1] for row in rows))
    data = wb.datasets.load("train.csv", val="test.csv")
    np.testing.assert_array_equal(data.train.arrays()[0], mnist.train.arrays()[0])
    assert wb.Run.from_recipe("mlp-csv", data).fit().history[-1]["val_accuracy"] >= 0.92


def test_a_reopened_run_predicts_on_paths_and_folders():
    data = wb.datasets.load(write_tree(), shape=(3, 16, 16), resize=20, val=0)
    run = wb.Run("mlp", data, loader={"standardize": "always"}).fit()
    expected = run.predict(data.train.arrays()[0])
    shutil.move("photos", "moved")
    run = wb.Run.open(run.dir)
    table = run.predict_table("moved")
    assert table.label.tolist() == [Path(name).parent.name for name in table.name]
    np.testing.assert_allclose(table.iloc[:, 2:], expected, atol=1e-6)
    np.testing.assert_allclose(run.predict(table.name[::-7]), expected[::-7], atol=1e-6)
    np.testing.assert_allclose(run.predict(Path("moved/blue/0.jpg")), expected[:1], atol=1e-6)
    assert run.evaluate("moved")["accuracy"] == 1
    Path("moved/x.png").touch()
    with pytest.raises(ValueError, match=r"x\.png"):
        run.predict("moved")
    assert len(run.predict("moved", skip_damaged=True)) == 20


def sources():
    write_tree()
    wb.recordio.pack_folder("photos", "set", resize=20)
    x, y = blobs(20)
    return {
        "folder": wb.datasets.load("photos", shape=(3, 16, 16), resize=20),
        "records": wb.datasets.load("set.rec", shape=(3, 16, 16)),
        "arrays": wb.datasets.load((np.stack([x] * 3, axis=1), y)),
    }


@pytest.mark.parametrize("kind", ["folder", "records", "arrays"])
def test_resuming_is_exact_with_augmentation(kind):
    data, how = sources()[kind], {"batch_size": 5, "epochs": 2, "class_weights": "balanced"}
    whole = wb.Run("mlp", data, loader=AUGMENTING, **how).fit()
    run = wb.Run("mlp", data, loader=AUGMENTING, **how)
    for steps in (2, 3):
        for _ in range(steps):
            run.step()
        run.stop()
        run = wb.Run.open(run.dir, data=data if kind == "arrays" else None)
    assert_identical(run.fit(), whole)
    plain = wb.Run("mlp", data, loader=AUGMENTING | {"rand_mirror": False}, **how).fit()
    assert plain.history[0]["train_loss"] != whole.history[0]["train_loss"]


def test_streamed_photos_train_exactly_as_their_arrays_do():
    data = sources()["records"]
    arrays = wb.datasets.load(data.train.arrays(), val=data.val.arrays())
    assert_identical(*(wb.Run("convnet", d, batch_size=5, epochs=2).fit() for d in (data, arrays)))


def test_crops_reach_every_place_and_half_are_mirrored():
    image = np.arange(1, 10, dtype=np.uint8).reshape(1, 1, 3, 3)
    batch = Augmentation(True, True, 1).batch(image, np.zeros(900, int), np.random.default_rng(0))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image[0, 0], 1), (3, 3))
    crops = {crop.tobytes() for crop in windows.reshape(9, 3, 3)}
    mirrored = {crop.tobytes() for crop in windows[..., ::-1].reshape(9, 3, 3)}
    assert {crop.tobytes() for crop in batch} == crops | mirrored
    assert 400 < sum(crop.tobytes() in crops for crop in batch) < 500


def test_a_run_scales_and_augments_as_its_iterator_does():
    sources()
    how = {"path_imgrec": "set.rec", "data_shape": (3, 16, 16), "batch_size": 20, "scale": 0.5}
    how |= {"mean_r": 120, "std_g": 50}
    train, val = wb.io.ImageRecordIter(**how, rand_crop=True), wb.io.ImageRecordIter(**how)
    run = wb.Run.from_recipe("alexnet", (train, val), model="mlp", epochs=1).fit()
    assert run.config["loader"]["rand_crop"]
    run.export("net", "mxnet")
    unscaled = wb.model.load("net", scale=1).predict(val.next().data[0])
    np.testing.assert_allclose(run.predict(run.data.val.arrays()[0]), unscaled, atol=1e-5)
    with pytest.raises(ValueError, match="scale their samples differently"):
        wb.Run("mlp", (train, wb.io.ImageRecordIter(**how | {"mean_r": 0})))


def test_networks_for_large_photos_get_them():
    assert wb.summary("inception-bn", write_tree())[0].shape == (3, 224, 224)


def test_a_changed_photo_is_noticed():
    run = wb.Run("mlp", write_tree(), epochs=1).fit()
    shutil.copy("photos/red/0.jpg", "photos/red/1.jpg")
    with pytest.raises(wb.RunError, match="has changed"):
        wb.Run.open(run.dir).fit(2)


def test_a_damaged_record_fails_the_run_by_name_unless_it_is_skipped():
    sources()
    content = bytearray(Path("set.rec").read_bytes())
    content[32:36] = b"????"
    Path("set.rec").write_bytes(content)
    with pytest.raises(wb.RunError, match=r"Record 0 of .*set\.rec"):
        wb.Run("mlp", "set.rec").fit()
    run = wb.Run("mlp", wb.datasets.load("set.rec", skip_damaged=True), epochs=1).fit()
    assert (
        "cannot be read: 1" in json.loads((run.dir / "run.json").read_bytes())["data"]["notes"][0]
    )


@pytest.mark.parametrize(
    ("loader", "message"),
    [
        ({"rand_crop": True}, "set pad"),
        ({"pad": 2}, "only makes room for rand_crop"),
        ({"mean": (100, 110)}, "mean has 2 numbers"),
        ({"mean": 0.45, "std": 0.22}, "multiply mean and std by 255"),
        ({"std": 0}, "std must be above 0"),
    ],
)
def test_loader_settings_that_cannot_be_meant(data, loader, message):
    with pytest.raises(ValueError, match=message):
        wb.Run("mlp", data, loader=loader)

import numpy as np
import pytest

import workbench as wb
from golden.scripts import png
from support.runs import assert_identical


@pytest.fixture(scope="module")
def mnist(outside_data):
    return wb.datasets.load(outside_data / "mnist")


def test_recipes_start_as_their_originals(fashion):
    mlp, lenet = (wb.Run.from_recipe(name, fashion).params for name in ("mlp", "lenet"))
    assert all(0.005 < abs(values).max() <= 0.01 for values in mlp.values())
    assert lenet["fc1_b"].std() == pytest.approx(1, rel=0.1)
    assert not lenet["fc2_b"].any()


def test_a_recipe_takes_changes(data):
    config = wb.Run.from_recipe("lenet", data, optimizer="adam", epochs=2).config
    assert (config["optimizer"], config["epochs"], config["reduction"]) == ("adam", 2, "sum")


@pytest.mark.long
def test_the_defaults_pass_080_on_the_sample_within_three_epochs(fashion):
    assert wb.Run("lenet", fashion, epochs=3).fit().history[-1]["val_accuracy"] > 0.8


@pytest.mark.parametrize("name", ["mlp", "mlp-score"])
def test_mlp_recipes_on_mnist(mnist, name):
    history = wb.Run.from_recipe(name, mnist).fit().history
    assert history[0]["val_accuracy"] == 0.1135  # MXNet too answers "1" for a whole epoch
    assert history[9]["val_accuracy"] >= 0.92


def test_bare_lenet_on_mnist(mnist):
    assert wb.Run("lenet", mnist).fit(epochs=3).history[2]["val_accuracy"] >= 0.985


@pytest.mark.parametrize(
    ("name", "epochs", "least"), [("gluon-mlp", 10, 0.97), ("gluon-lenet", 2, 0.93)]
)
def test_gluon_recipes_on_mnist(mnist, name, epochs, least):
    assert wb.Run.from_recipe(name, mnist).fit(epochs).history[-1]["val_accuracy"] >= least


def test_logistic_recipe():
    last = wb.Run.from_recipe("logistic").fit().history[-1]
    assert min(last["val_accuracy"], last["val_f1"]) >= 0.9


def test_the_csv_recipe_takes_the_first_column_as_the_label(fashion):
    x, y = fashion.train.arrays()
    np.savetxt("rows.csv", np.column_stack([y, x.reshape(-1, 784)])[:1000], "%d", ",")
    rows = wb.io.CSVIter(data_csv="rows.csv", data_shape=(785,), batch_size=100)
    changes = {"model": {"name": "mlp", "hidden": [32]}, "epochs": 3}
    in_memory = wb.datasets.load((x[:1000], y[:1000]), val=0)
    loader = {"name": "MNISTIter", "flat": True, "shuffle": False}
    assert_identical(
        wb.Run.from_recipe("mlp-csv", rows, **changes).fit(),
        wb.Run.from_recipe("mlp", in_memory, loader=loader, **changes).fit(),
    )


@pytest.mark.long
def test_the_alexnet_recipe_fine_tunes_a_saved_file_on_records():
    with wb.recordio.MXRecordIO("photos.rec", "w") as writer:
        for i in range(4):
            writer.write(
                wb.recordio.pack((0, i % 2, i, 0), png(np.full((9, 9, 3), 60 * i, np.uint8)))
            )
    photos = wb.io.ImageRecordIter(path_imgrec="photos.rec", data_shape=(3, 67, 67), batch_size=2)
    wb.nd.save("saved", {"conv1_bias": wb.nd.ones(96)})
    run = wb.Run.from_recipe("alexnet", photos, params="saved", epochs=1)
    assert (run.params["conv1_bias"] == 1).all()
    assert run.params["conv2_weight"].std() == pytest.approx((2.34 / (96 * 25)) ** 0.5, rel=0.01)
    assert run.data.train.arrays()[0][:, 0, 0, 0].tolist() == [0, 60, 120, 180]
    assert (run.fit().params["conv1_bias"] != 1).any()

import numpy as np
import pytest

import workbench as wb
from support.gradients import bind, random_arguments


@pytest.fixture(scope="module")
def mnist(outside_data):
    return wb.datasets.load(outside_data / "mnist")


@pytest.mark.parametrize(("name", "count"), [("mlp", 109_386), ("lenet", 431_080)])
def test_parameter_counts(fashion, name, count):
    assert sum(layer.parameters for layer in wb.summary(name, fashion)) == count


@pytest.mark.parametrize(
    ("name", "shapes"), [("mlp", {"X": (2, 784)}), ("lenet", {"data": (2, 1, 28, 28)})]
)
def test_networks_equal_the_graphs_that_mxnet_saved(outside_data, name, shapes):
    ours, theirs = (
        getattr(wb.zoo, name)(),
        wb.sym.load(outside_data / f"mxnet/examples/{name}.json"),
    )
    assert ours.list_arguments() == theirs.list_arguments()
    values = {key: 0.1 * v for key, v in random_arguments(ours, **shapes).items()}
    np.testing.assert_array_equal(
        bind(ours, values).forward()[0], bind(theirs, values).forward()[0]
    )


def test_recipes_start_as_their_originals(fashion):
    mlp, lenet = (wb.Run.from_recipe(name, fashion).params for name in ("mlp", "lenet"))
    assert all(0.005 < abs(values).max() <= 0.01 for values in mlp.values())
    assert lenet["fc1_b"].std() == pytest.approx(1, rel=0.1)
    assert not lenet["fc2_b"].any()


def test_a_recipe_takes_changes(data):
    config = wb.Run.from_recipe("lenet", data, optimizer="adam", epochs=2).config
    assert (config["optimizer"], config["epochs"], config["reduction"]) == ("adam", 2, "sum")


def test_the_defaults_pass_080_on_the_sample_within_three_epochs(fashion):
    assert wb.Run("lenet", fashion, epochs=3).fit().history[-1]["val_accuracy"] > 0.8


@pytest.mark.parametrize("name", ["mlp", "mlp-score"])
def test_mlp_recipes_on_mnist(mnist, name):
    history = wb.Run.from_recipe(name, mnist).fit().history
    assert history[0]["val_accuracy"] == 0.1135  # MXNet too answers "1" for a whole epoch
    assert history[9]["val_accuracy"] >= 0.92


def test_bare_lenet_on_mnist(mnist):
    assert wb.Run("lenet", mnist).fit(epochs=3).history[2]["val_accuracy"] >= 0.985

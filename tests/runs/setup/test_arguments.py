"""A run's and a dataset's arguments, as their user left them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import workbench as wb
from support.runs import blobs

TABLE = "id,size,town,price\n" + "".join(
    f"{row:03d},{row % 7}.50,{'AB'[row % 2] * (row != 1)},{row % 3}\n" for row in range(40)
)


pytestmark = pytest.mark.filterwarnings("ignore:Missing cells")


def lawful(run, data):
    """Its arguments, once they are seen to give the same run, also after reopening."""
    arguments, reopened = run.arguments, wb.Run.open(run.dir)
    for source in (run, reopened):
        assert wb.Run(data=data, **source.arguments).config == run.config
    if not isinstance(arguments["model"], wb.sym.Symbol):
        assert reopened.arguments == arguments
    return arguments


def test_derived_values_stay_open(data):
    run = wb.Run("mlp", data, schedule="cosine")
    unset = "lr", "wd", "loss", "loader", "threads", "params", "new_head"
    assert lawful(run, data) == run.config | dict.fromkeys(unset) | {
        "device": "auto",
        "optimizer_params": {},
        "schedule": run.config["schedule"] | {"max_update": None},
    }
    run.arguments["schedule"]["name"] = "poly"
    assert run.arguments["schedule"]["name"] == "cosine"


COSINE = wb.lr_scheduler.CosineScheduler


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"lr": 0.001, "threads": 1, "wd": 0}, {"lr": 0.001, "threads": 1, "wd": 0}),
        ({"optimizer": wb.optimizer.SGD(momentum=0.5)}, {"lr": None, "momentum": 0.5}),
        ({"optimizer": wb.optimizer.SGD(lr_scheduler=COSINE(base_lr=0.3))}, {"lr": 0.3}),
        ({"optimizer_params": {"learning_rate": 0.2}}, {"lr": 0.2, "optimizer_params": {}}),
        ({"optimizer_params": {"beta1": 0.5}}, {"optimizer_params": {"beta1": 0.5}}),
        ({"optimizer": "adadelta", "device": "cpu"}, {"lr": None, "device": "cpu(0)"}),
        ({"loss": "nll", "loader": {"shuffle": False}, "frozen": "fc0"}, {"loss": "nll"}),
        ({"class_weights": [1, 2, 3], "metrics": "f1", "groups": {"params": "fc0", "lr": 1}}, {}),
    ],
)
def test_given_values_stay_given(data, given, expected):
    arguments = lawful(wb.Run("mlp", data, **given), data)
    assert {name: arguments[name] for name in expected} == expected


def test_changes_and_forks_show(data):
    run = wb.Run("mlp", data, schedule={"name": "cosine", "final_lr": 1e-4}, epochs=2).fit(steps=3)
    run.set(lr=0.01, device=["cpu(0)", "cpu(1)"])
    arguments = lawful(run, data)
    assert (arguments["lr"], arguments["device"]) == (0.01, "cpu(0), cpu(1)")
    assert arguments["schedule"]["max_update"] is None
    assert lawful(run.fork(at=1, wd=0.1), data)["lr"] is None
    assert lawful(run.fork(device="auto"), data)["device"] == "auto"
    for change, length in [
        ({"epochs": 3}, 4),
        ({"schedule": "poly"}, None),
        ({"schedule": {"name": "cosine", "max_update": 6}}, 6),
    ]:
        run.set(**change)
        assert lawful(run, data)["schedule"]["max_update"] == length


def test_a_trained_start_is_named_by_its_path(data):
    path = wb.Run("mlp", data, epochs=1).fit().export("net.safetensors")[0].absolute()
    for model in ("net.safetensors", wb.model.load(path)):
        run = wb.Run(model, data, frozen="loaded", new_head=True)
        arguments = lawful(run, data)
        assert [arguments[name] for name in ("model", "params", "frozen", "new_head")] == [
            str(path),
            None,
            ["loaded"],
            True,
        ]
    frozen = run.config["frozen"]
    run.set(frozen=[])
    assert lawful(run, data)["frozen"] == []
    fork = run.fork(frozen="loaded")
    assert (lawful(fork, data)["frozen"], fork.config["frozen"]) == (["loaded"], frozen)
    arguments = lawful(wb.Run("mlp", data, params=path), data)
    assert (arguments["model"]["name"], arguments["params"]) == ("mlp", str(path))


@pytest.mark.parametrize(("outputs", "labels"), [(3, 3), (1, 2), (1, None)])
def test_a_symbol_or_a_block_gives_the_graph(outputs, labels):
    x, y = blobs()
    data = x, (y % labels if labels else y + 0.5)
    block = wb.gluon.nn.HybridSequential()
    block.add(wb.gluon.nn.Dense(4), wb.gluon.nn.Dense(outputs))
    block[0].weight.grad_req = "null"
    for model in (wb.sym.FullyConnected(wb.sym.var("x"), num_hidden=outputs), block):
        run = wb.Run(model, data)
        assert lawful(run, data)["model"] is run.symbol


def test_an_iterators_settings_are_spelled_out():
    iterator = wb.io.NDArrayIter(*blobs(), batch_size=25)
    run = wb.Run("mlp", iterator)
    assert lawful(run, iterator) == lawful(run, run.data)


def test_a_released_folder_gives_what_it_can():
    shutil.copytree(Path(__file__).parents[2] / "released/0.1.0/run", "run")
    run = wb.Run.open("run")
    assert lawful(run, wb.datasets.load(**run.data_arguments))["lr"] == 0.05


def test_data_arguments_load_the_same_data():
    Path("homes.csv").write_text(TABLE, encoding="utf-8")
    how = {"label": "price", "drop": ["id"], "types": {1: "category"}, "val": 0.25, "seed": 3}
    data = wb.datasets.load("homes.csv", **how)
    expected = how | {"source": str(Path("homes.csv").resolve())}
    run = wb.Run("mlp", data)
    reopened = wb.Run.open(run.dir)
    assert data.arguments == run.data_arguments == reopened.data_arguments == expected
    assert reopened.data.arguments == expected
    moved = Path("homes.csv").rename("moved.csv").resolve()
    assert wb.Run.open(run.dir, data=moved).data_arguments == how | {"source": str(moved)}
    assert wb.datasets.load("moons").arguments == {"source": "moons"}
    assert wb.datasets.load(blobs()).arguments == {}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_task_that_the_loss_settled_is_among_them():
    Path("homes.csv").write_text(TABLE, encoding="utf-8")
    run = wb.Run("mlp", "homes.csv", loss="mse")
    lawful(run, wb.datasets.load(**run.data_arguments))


def test_a_size_is_among_them_only_if_it_was_asked_for(data):
    for number, pixels in enumerate(blobs(30)[0]):
        Path(f"photos/{number % 3}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels[:12]).save(f"photos/{number % 3}/{number}.png")
    source = {"source": str(Path("photos").resolve())}
    run = wb.Run(wb.Run("mlp", data, epochs=1).fit().dir, "photos")
    assert run.sample_shape == (1, 16, 16)
    assert run.data_arguments == wb.Run.open(run.dir).data.arguments == source
    for given in ("photos", wb.datasets.load("photos")):
        sized = wb.Run("mlp", wb.datasets.load(given, shape=(1, 8, 8)))
        assert wb.Run.open(sized.dir).data_arguments == source | {"shape": (1, 8, 8)}


def test_the_head_of_a_table_is_its_own_text(data):
    Path("homes.csv").write_text(TABLE, encoding="utf-8")
    homes = wb.datasets.load("homes.csv", drop="id")
    assert homes.head(2).to_dict("list") == {
        "id": ["000", "001"],
        "size": ["0.50", "1.50"],
        "town": ["A", ""],
        "price": ["0", "1"],
    }
    assert [len(head) for head in (homes.head(), homes.head(0), homes.head(99))] == [5, 0, 40]
    frame = pd.DataFrame({"x": np.arange(20) / 4, "tags": [[1, 2]] * 20, "y": ["a", "b"] * 10})
    assert wb.datasets.load(frame, drop="tags").head().iloc[1].tolist() == ["0.25", "[1, 2]", "b"]
    assert data.head() is None
    with pytest.raises(ValueError, match="count must be at least 0"):
        homes.head(-1)

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from golden.model_zoo import DINOV2
from support.notes import told
from support.photos import write_tree
from support.runs import assert_same_params, blobs
from support.tasks import PROSE, customers, flipped, numbers, reviews
from workbench.cli import main


@pytest.mark.long
def test_a_table_gets_a_good_model_and_a_sentence(capsys):
    run = wb.Run("auto", customers(), label="churn").fit()
    assert capsys.readouterr().out.startswith(run.choice)
    assert "tabular for 360 rows" in run.choice
    assert f"{run.config['epochs']} epochs" in run.choice
    assert (run.config["model"]["name"], run.state) == ("tabular", "finished")
    assert run.evaluate(run.data.val)["accuracy"] > 0.95
    assert wb.Run.open(run.dir).choice == run.choice
    assert wb.Run("mlp", customers()).choice is None


def test_its_choices_are_plain_arguments():
    suggestion, run = wb.suggest(customers()), wb.Run("auto", customers())
    assert wb.Run(data=suggestion.data, **suggestion.arguments).config == run.config
    assert wb.Run(data=run.data, **run.arguments).config == run.config
    assert suggestion.choice == run.choice
    assert wb.summary("auto", customers())[-2].operator == "Ensemble"


def test_what_is_given_counts_even_if_it_is_the_usual_value():
    config = wb.Run("auto", customers(), epochs=10, lr=0.02, keep_best=False).config
    assert (config["epochs"], config["lr"], config["keep_best"]) == (10, 0.02, False)
    assert config["schedule"]["max_update"] == 10 * np.ceil(360 / config["batch_size"])
    plain, usual = (
        wb.Run(model, customers(), optimizer="adam").config for model in ("auto", "mlp")
    )
    assert [plain[name] for name in ("optimizer", "lr", "wd")] == ["adam", usual["lr"], usual["wd"]]
    assert (usual["epochs"], usual["schedule"], usual["keep_best"]) == (10, None, False)


@pytest.fixture
def overfitted():
    x = numbers(200)
    y, _ = flipped((x[:, 0] > 0).astype(int), 50, 2)
    run = wb.Run("auto", (x, y), checkpoint_bytes=0).fit(progress=False)
    assert run.best.epoch < run.config["epochs"] / 2
    return run, x


@pytest.mark.long
def test_what_tells_of_it_gives_the_kept_epochs_scores(overfitted, capsys):
    run, _ = overfitted
    loss, epoch = run.best.metrics["val_loss"], run.best.epoch
    run.fit()
    for text in (capsys.readouterr().out, run._repr_html_()):
        assert f"epoch {epoch:g}, with" in text
        assert f"val loss {loss:.4f}" in text
    assert wb.Comparison().table()[["kept_epoch", "val_loss"]].values.tolist() == [[epoch, loss]]
    assert run.evaluate("val")["loss"] == pytest.approx(loss)
    with pytest.raises(ValueError, match="no test split"):
        run.evaluate("test")


@pytest.mark.long
def test_it_answers_with_its_best_epoch_everywhere(overfitted):
    run, x = overfitted
    best = run.predict(x)
    assert run.best.metrics["val_loss"] == min(row["val_loss"] for row in run.history)
    assert abs(best - run.predict(x, at="last")).max() > 0.3
    files = run.dir, run.export("net.onnx")[0], run.pack("net", "safetensors"), run.pack("all")
    for other in (wb.Run.open(run.dir), *map(wb.model.load, files)):
        np.testing.assert_allclose(other.predict(x), best, atol=1e-5)
    np.testing.assert_array_equal(run.predict(x, at="best"), best)
    assert run.evaluate(run.data.val)["loss"] == pytest.approx(run.best.metrics["val_loss"])
    assert run.inspect().epoch == run.best.epoch
    assert run.hints() == []


@pytest.mark.long
def test_its_start_outlives_any_budget(overfitted):
    run, _ = overfitted
    assert_same_params(run.fork(at=0).fit(progress=False).params, run.params)


def test_it_learns_from_free_text_and_replays():
    texts, moods = reviews(200)
    pd.DataFrame({"review": texts, "stars": numbers(200)[:, 0], "mood": moods}).to_csv(
        "a.csv", index=False
    )
    run, warned = told(lambda: wb.Run("auto", "a.csv", epochs=8).fit())
    assert (run.data.columns["review"], warned) == ("text", "")
    assert "words of 'review'" in run.choice
    assert list(run.predict_table({"review": ["So lovely!", "awful"], "stars": [0, 0]}).label) == [
        "sweet",
        "sour",
    ]
    exec(run.to_code(), replay := {})
    assert_same_params(replay["run"].params, run.params)
    assert wb.Run.open(run.dir).data.shape == run.data.shape
    assert told(wb.Run, "auto", "a.csv", free_text=False)[0].data.shape == (1,)


def test_arrays_of_any_scale_are_learnt():
    x = numbers(300) * 1000 + 5000
    run = wb.Run("auto", (x, 3e4 + 7 * x[:, 0].astype(float) + 0.5)).fit(progress=False)
    assert run.evaluate(run.data.val)["r2"] > 0.98


@pytest.mark.parametrize(
    ("source", "network"), [(blobs(), "convnet"), (PROSE * 3, "gpt"), (reviews(), "lstm")]
)
def test_other_data_gets_its_own_network(source, network):
    assert wb.suggest(source).arguments["model"] == network


def test_without_the_hub_it_says_so():
    run, warned = told(wb.Run, "auto", write_tree())
    assert run.config["model"]["name"] == "convnet"
    assert f"{DINOV2} could not be downloaded" in warned
    assert "could not be downloaded" in run.choice


def test_photos_get_a_frozen_backbone(pretrained):
    run = wb.Run("auto", write_tree(count=5), epochs=4).fit()
    assert (run.transfer.source, run.transfer.new) == (DINOV2, ["head_weight", "head_bias"])
    assert run.evaluate(run.data.train)["accuracy"] == 1
    assert run.inspect().grad_cam("photos/red/0.jpg").layer == "map"
    wb.Run("mlp", "moons")
    listing = repr(wb.Comparison())
    assert "dinov2-small" in listing
    assert "dinov2-small" in run._repr_html_()
    assert len(listing.splitlines()[1]) < len(", ".join(run.config["frozen"]))


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (
            {"data": {"a": numbers(), "b": numbers(), "y": np.arange(120) % 2}, "label": "y"},
            "one input",
        ),
        ({"data": customers(), "params": {"w": 1}}, "chooses its own network"),
        ({"data": customers(), "label": "nothing"}, "no column 'nothing'"),
        ({"data": customers(), "batch_size": 0}, "batch_size must be"),
    ],
)
def test_refusals(arguments, problem):
    with pytest.raises(ValueError, match=problem):
        wb.Run("auto", **arguments)


def test_any_run_passes_loading_on():
    run = wb.Run("mlp", customers(), label="plan", drop=["calls"], val=0.5)
    assert (run.classes, len(run.data.val)) == (["basic", "plus", "pro"], 200)
    assert run.data_arguments == {"label": "plan", "drop": ["calls"], "val": 0.5}
    with pytest.raises(TypeError, match="'lable'"):
        wb.Run("mlp", customers(), lable="plan")


@pytest.mark.long
def test_the_command_line_trains_and_predicts(capsys):
    customers().to_csv("old.csv", index=False)
    new = customers(20, seed=1).assign(note="=1+1")
    new.drop(columns="churn").to_csv("new.csv", index=False, sep=";", decimal=",")
    assert main(["train", "--data", "old.csv", "--test", "0.1", "--dir", "run"]) == 0
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("Chose tabular", "On the test split", "linear model"))

    assert main(["predict", "run", "new.csv"]) == 0
    printed = capsys.readouterr().out
    assert main(["predict", "run", "new.csv", "--out", "answers.csv"]) == 0
    answers = pd.read_csv("answers.csv")
    assert printed == answers.to_csv(index=False)
    assert (answers.label == new.churn).mean() >= 0.9
    assert set(answers.note) == {"'=1+1"}
    for out in ("new.csv", "answers.xlsx"):
        assert main(["predict", "run", "new.csv", "--out", out]) == 2


@pytest.mark.parametrize(
    ("rows", "how", "held_out"), [(400, {}, 40), (400, {"val": 0.2}, 80), (2000, {}, 400)]
)
def test_less_of_a_small_table_is_held_out(rows, how, held_out):
    assert len(wb.suggest(customers(rows), **how).data.val) == held_out
    assert len(wb.suggest(wb.datasets.load(customers(rows))).data.val) == rows // 5


def test_a_frame_is_replayed_as_it_was_read():
    frame = customers()[["churn", "age", "calls", "plan"]]
    run = wb.Run("auto", frame, label="churn", test=0.2, epochs=2).fit()
    for data in (frame, run.data):
        exec(run.to_code(), replay := {"data": data})
        assert_same_params(replay["run"].params, run.params)


def test_further_epochs_stretch_its_schedule_but_not_one_that_was_given():
    run = wb.Run("auto", customers(), epochs=2).fit()
    steps, before = run.progress.step, run.params["head_weight"]
    for longer in (run.fork(epochs=4).fit(), run.fit(4)):
        assert longer.config["schedule"]["max_update"] == 2 * steps
        assert abs(longer.params["head_weight"] - before).max() > 1e-3
        exec(longer.to_code(), replay := {"data": run.data})
        assert_same_params(replay["run"].params, longer.params)
    own = wb.Run("auto", customers(), epochs=2, schedule={"name": "cosine", "max_update": 9})
    own.set(epochs=4)
    assert own.config["schedule"]["max_update"] == 9


@pytest.mark.long
def test_a_fork_keeps_the_best_epoch(overfitted):
    parent, _ = overfitted
    fork = parent.fork(epochs=parent.config["epochs"] + 1).fit()
    parent.delete()
    best = min(fork.history, key=lambda row: row["val_loss"])
    assert wb.Run.open(fork.dir).best.epoch == best["epoch"] < len(fork.history) / 2
    assert fork.evaluate(fork.data.val)["loss"] == pytest.approx(best["val_loss"])


def test_a_sweep_says_how_to_vary_its_network():
    with pytest.raises(ValueError, match=r"has no settings.*wb.suggest"):
        wb.sweep("auto", customers(), {"model.bins": [2, 4]})

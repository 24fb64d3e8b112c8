"""Finding wrong labels, and training on without them."""

import io

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.runs import assert_identical, assert_same_params, blobs
from support.tasks import CASES, customers, flipped, numbers

SETTINGS = {"model": "mlp", "batch_size": 16, "epochs": 3}
X, Y = blobs(120)


def dataset(x=X, y=Y):
    return wb.datasets.load((x, y), val=blobs(30, seed=1))


@pytest.mark.long
def test_flipped_labels_come_first_and_dropping_them_helps():
    clean = wb.datasets.load("mnist-sample")
    x, y = clean.train.arrays()
    y, wrong = flipped(y, len(y) // 10, 10)
    run = wb.Run("mlp", wb.datasets.load((x, y), val=clean.val.arrays())).fit(progress=False)
    suspects = run.suspects(len(wrong))
    assert np.isin(suspects.index, wrong).mean() >= 0.85
    assert list(suspects.label) == list(y[suspects.index].astype(str))
    assert (suspects.suggestion == clean.train.labels[suspects.index].astype(str)).mean() > 0.8
    mended = run.fork(at=0, exclude=suspects.index).fit(progress=False)
    assert mended.history[-1]["val_loss"] < 0.8 * run.history[-1]["val_loss"]
    assert not set(mended.suspects(100).index) & set(suspects.index)


def test_the_scores_are_the_means_of_what_training_predicted():
    run = wb.Run(data=dataset(), optimizer="sgd", lr=0, **SETTINGS).fit()
    logs, suspects = np.log(run.predict(X)), run.suspects(1000).sort_index()
    own = logs[np.arange(len(Y)), Y]
    rival = np.where(np.eye(3)[Y] > 0, -np.inf, logs).max(axis=1)
    np.testing.assert_allclose(suspects[["loss", "margin"]].T, [-own, own - rival], atol=1e-5)


def test_the_scores_survive_reopening_and_forking():
    whole, halted = (wb.Run(data=dataset(), **SETTINGS) for _ in range(2))
    halted.fit(steps=11).stop()
    for other in (wb.Run.open(halted.dir, data=dataset()), whole.fit().fork(at=1)):
        pd.testing.assert_frame_equal(other.fit().suspects(), whole.suspects(), check_exact=True)


@pytest.mark.long_after(1)
@pytest.mark.parametrize("loader", [None, {"rand_mirror": True}, {"last_batch": "discard"}])
def test_an_excluded_sample_has_no_say(loader):
    other_x, other_y = X.copy(), Y.copy()
    other_x[[3, 17]], other_y[[3, 17]] = 255, 1
    first, second = (
        wb.Run("convnet", data, exclude=[3, 17], epochs=2, batch_size=16, loader=loader).fit()
        for data in (dataset(), dataset(other_x, other_y))
    )
    assert_identical(first, second)
    for run in (first, second):
        run.recalibrate_batchnorm()
    assert_same_params(first.params, second.params)


@pytest.mark.parametrize("loader", [None, {"rand_mirror": True}])
def test_relabelling_is_as_good_as_mending_the_source(loader):
    y, wrong = flipped(Y, 9, 3)
    data = dataset(y=y)
    run = wb.Run(data=data, loader=loader, **SETTINGS)
    run.set(relabel=dict(zip(wrong, Y[wrong], strict=True)))
    assert_identical(run.fit(), wb.Run(data=dataset(), loader=loader, **SETTINGS).fit())
    np.testing.assert_array_equal(run.data.train.labels, y)
    np.testing.assert_array_equal(run.inspect().mistakes("train").labels, Y)


def test_a_data_loaders_samples_are_relabelled_too():
    class Computed(wb.gluon.data.ArrayDataset):
        def __getitem__(self, index):
            return super().__getitem__(index)

    def run(y, **more):
        loader = wb.gluon.data.DataLoader(Computed(X, y), 16)
        return wb.Run("mlp", loader, epochs=2, **more).fit()

    assert_identical(run(np.r_[2, Y[1:]], relabel={0: 0}), run(Y))


def test_it_is_a_logged_change_that_resumes_replays_and_can_be_undone():
    run = wb.Run(data=(data := dataset()), **SETTINGS).fit(steps=11)
    run.set(exclude=[17, 3], relabel={40: 0, 41: Y[41]})
    assert (run.config["exclude"], run.config["relabel"]) == ([3, 17], {40: "0"})
    assert run.curves.changes[-1].values == {"exclude": (3, 17), "relabel": {"40": "0"}}
    assert 40 not in run.suspects(1000).index  # its scores were for the old label
    undone = run.fork(exclude=[], relabel=None).fit()
    assert_identical(undone, wb.Run(data=data, **SETTINGS).fit())

    run.fit(steps=13).stop()
    reopened = wb.Run.open(run.fork().dir, data=data).fit()
    assert_identical(reopened, run.fit())
    assert run.history[-1]["train_loss"] != undone.history[-1]["train_loss"]
    assert "relabel={40: '0'}" in reopened.to_code()
    exec(reopened.to_code(), replay := {"data": data})
    assert_same_params(replay["run"].params, run.params)


def test_the_corrections_name_their_rows_in_the_source():
    (frame := customers().rename(columns={"calls": "label"})).to_csv("a.csv", index=False)
    run = wb.Run(
        "mlp", "a.csv", label="churn", exclude=[3], relabel={9: "yes", 10: "yes", 11: "no"}
    )
    table = pd.read_csv(io.StringIO(run.corrections_csv()))
    assert list(table.dropped) == [True] + [False] * (len(table) - 1)
    assert (table["new label"][1:] != table.label[1:]).all()
    rows = frame.iloc[table.row - 2]  # a file's rows count from its header
    assert (list(rows.churn), list(rows.label)) == (
        list(table.label),
        list(table["label (column)"]),
    )

    run = wb.Run("mlp", (X, Y), exclude=[50])
    np.testing.assert_array_equal(
        X[run.corrections_table().row[50]], run.data.train.arrays([50])[0][0, 0]
    )


def test_numbers_and_tags_are_ranked_and_relabelled():
    x = numbers(200)
    y = 2 * x[:, 0] + 9 * (np.arange(200) == 7)
    run = wb.Run("linear", (x, y), val=0, lr=0.05, batch_size=16).fit()
    assert run.suspects(1).index[0] == 7
    assert run.fork(relabel={7: 2 * x[7, 0]}, epochs=20).fit().history[-1]["train_mae"] < 0.02

    run = wb.Run("mlp", (x, [["a", "b"]] * 199 + [["b"]]), task="multilabel", val=0).fit()
    run.set(relabel={run.suspects(1).index[0]: "b; a"})
    assert run.config["relabel"] == {199: ["a", "b"]}


@pytest.mark.parametrize(
    ("task", "change", "problem"),
    [
        ("multiclass", {"exclude": [96]}, "no training sample 96: .* from 0 to 95"),
        ("multiclass", {"exclude": [-1]}, "no training sample -1"),
        ("multiclass", {"exclude": [1.5]}, "must be a whole number"),
        ("multiclass", {"exclude": [True, False]}, "no mask"),
        ("multiclass", {"exclude": range(96)}, "none would be left"),
        ("multiclass", {"relabel": {1: "cat"}}, "no class 'cat'"),
        ("multiclass", {"relabel": [1]}, "maps positions to labels"),
        ("regression", {"relabel": {1: [1, np.nan]}}, r"finite numbers of shape \(2,\)"),
        ("multilabel", {"relabel": {1: ["x"]}}, "no tag 'x'"),
        ("segmentation", {"relabel": {1: 0}}, "exclude the sample instead"),
        ("language", {"exclude": [1]}, "windows move"),
    ],
)
def test_refusals_change_nothing(task, change, problem):
    run = wb.Run(CASES[task].model, CASES[task].load(task))
    with pytest.raises(ValueError, match=problem):
        run.set(**change)
    assert (run.config["exclude"], run.config["relabel"], run.curves.changes) == ([], {}, [])


def test_an_untrained_run_has_no_suspects():
    with pytest.raises(ValueError, match="train it for an epoch first"):
        wb.Run("mlp", dataset()).suspects()


def test_a_frames_rows_count_from_0_and_an_agreed_label_is_its_own_suggestion():
    run = wb.Run("mlp", frame := customers(), lr=0.01, exclude=[5, 9]).fit()
    corrections = run.corrections_table()
    assert frame.calls.iloc[corrections.row].tolist() == corrections.calls.astype(float).tolist()
    suspects = run.suspects(200)
    assert set(suspects.margin < 0) == {True, False}
    assert (suspects.suggestion != suspects.label).equals(suspects.margin < 0)

"""A frozen start is computed once for each sample."""

import numpy as np
import pytest

import workbench as wb
from support.photos import write_tree
from support.runs import assert_identical, blobs
from workbench.runs.step import frozen

BODY = [f"{kind}{number}" for kind in ("conv", "bn") for number in range(1, 6)]
SETTINGS = {"model": "convnet", "frozen": BODY, "batch_size": 16, "epochs": 3, "lr": 0.01}


@pytest.fixture
def computed(monkeypatch):
    """How many samples went through a frozen start each time."""
    counts, compute = [], frozen.FrozenStart._computed

    def counting(self, samples, rows):
        counts.append(len(rows))
        return compute(self, samples, rows)

    monkeypatch.setattr(frozen.FrozenStart, "_computed", counting)
    return counts


def test_each_photo_passes_once_for_all_epochs_forks_and_inspections(computed):
    run = wb.Run(data=write_tree(count=20), shape=(3, 16, 16), **SETTINGS).fit()
    run.fork(at=1, lr=0.1, exclude=[2]).fit().inspect().mistakes()
    run.suspects(5)
    assert sum(computed) == 40


def test_it_learns_what_the_whole_network_would(computed, monkeypatch):
    quick = wb.Run(data=blobs(100), **SETTINGS).fit()
    assert computed
    monkeypatch.setattr(frozen, "MOST_VALUES", 0)
    computed.clear()
    slow = wb.Run(data=blobs(100), **SETTINGS).fit()
    assert not computed
    for name, values in slow.params.items():
        np.testing.assert_allclose(quick.params[name], values, rtol=1e-3, atol=1e-5)
    assert quick.history[-1]["val_loss"] == pytest.approx(slow.history[-1]["val_loss"], rel=1e-5)


def test_features_do_not_depend_on_when_they_are_made():
    halted = wb.Run(data=blobs(100), **SETTINGS).fit(steps=7)
    halted.stop()
    assert_identical(
        wb.Run.open(halted.dir, data=blobs(100)).fit(), wb.Run(data=blobs(100), **SETTINGS).fit()
    )


def test_other_weights_never_get_these_features():
    data = wb.datasets.load(blobs(100))
    wb.Run(data=data, **SETTINGS).fit()
    assert_identical(*(wb.Run(data=own, seed=1, **SETTINGS).fit() for own in (data, blobs(100))))


def test_layers_that_learnt_in_between_are_computed_anew():
    def history(data_for):
        run = wb.Run(data=data_for(), **SETTINGS).fit(1)
        run.set(frozen=[])
        run.fit(2).set(frozen=BODY)
        return wb.Run.open(run.dir, data=data_for()).fit(3)

    data = wb.datasets.load(blobs(100))
    assert_identical(history(lambda: data), history(lambda: blobs(100)))


def test_what_varies_in_training_is_not_kept(computed):
    layers = {"name": "custom", "layers": ["dropout 0.5", "dense 8", "relu"]}
    wb.Run(layers, blobs(100), frozen=["dense2"], val=0, epochs=1).fit()
    wb.Run(data=blobs(100), val=0, loader={"rand_mirror": True}, **SETTINGS).fit()
    assert not computed
    run = wb.Run(data=blobs(100), **SETTINGS | {"frozen": ["conv1", "conv2"]}).fit()
    assert run.params["bn1_moving_mean"].any()

"""Saving and loading whatever a loop trains with."""

import numpy as np
import pytest
import safetensors.numpy

import workbench as wb
from support.loops import KINDS, Gluon, X, Y

each_kind = pytest.mark.parametrize("kind", KINDS)


def scores(rows):
    return [(row["train_loss"], row["val_loss"]) for row in rows]


@each_kind
@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_after_a_load_the_loop_goes_on_as_it_did(kind, is_rebuilt):
    loop = kind()
    watch = loop.train(loop.watched(dir="mine"), 5)
    watch.finish()
    values, history = loop.values(), watch.history
    if is_rebuilt:
        watch = (loop := kind()).watched(dir="mine")
    assert watch.load(at=3).epoch == 3
    assert loop.values() != values
    loop.train(watch, 2)
    assert loop.values() == values
    assert watch.history[:5] == history
    assert [row["epoch"] for row in watch.history[5:]] == [6, 7]
    np.testing.assert_allclose(scores(watch.history[5:]), scores(history[3:]), rtol=1e-12)
    assert dict(watch.curves.changes[-1].values) == {"loaded": "epoch 3", "lr": 0.01}


@each_kind
def test_the_start_can_be_loaded(kind):
    if isinstance(loop := kind(), Gluon):
        loop.network(wb.nd.array(X))
    watch = loop.train(loop.watched(), 2)
    values = loop.values()
    watch.load(at=0)
    loop.train(watch, 2)
    assert loop.values() == values


@each_kind
@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"width": 7}, r"has the shape \(6, 4\), not \(7, 4\)"),
        ({"optimizer": "sgd"}, "Adam, not SGD"),
    ],
)
def test_a_load_that_does_not_fit_changes_nothing(kind, other, cause):
    (first := kind()).train(first.watched(dir="mine"), 1).finish()
    (loop := kind(**other)).update(X, Y)
    values, watch = loop.values(), loop.watched(dir="mine")
    watch.set(lr=0.5)
    with pytest.raises(ValueError, match=f"does not fit: .*{cause}.*Nothing is changed"):
        watch.load()
    assert (loop.values(), loop.rate()) == (values, 0.5)


def test_a_part_that_refuses_its_state_undoes_the_others():
    class Fussy:
        def state_dict(self):
            return {"mood": self.mood}

        def load_state_dict(self, state):
            if state["mood"] != self.mood:
                raise KeyError("not in that mood")

    loop, fussy = Gluon(), Fussy()
    fussy.mood = "calm"
    watch = loop.train(wb.watch(loop.network, [loop.optimizer, fussy]), 2)
    watch.set(lr=0.5)
    values, fussy.mood = loop.values(), "cross"
    with pytest.raises(ValueError, match=r"optimizer 1 refused it: .*not in that mood"):
        watch.load(at=1)
    assert (loop.values(), loop.rate()) == (values, 0.5)


def test_several_networks_go_by_their_names_and_may_be_loaded_alone():
    artist, critic, noise = Gluon(), Gluon(3), np.random.default_rng(0)
    networks = {"artist": artist.network, "critic": critic.network}
    watch = wb.watch(networks, [artist.optimizer, critic.optimizer, noise], dir="gan")
    critic.update(X, Y)
    artist.train(watch, 1).finish()
    drawn, stored = noise.random(), safetensors.numpy.load_file(watch.checkpoints[-1].path)
    weight = critic.network[0].weight.data().asnumpy()
    np.testing.assert_array_equal(stored["network.critic:0.weight"], weight)
    watch.load()
    assert noise.random() == drawn

    alone = Gluon(3)
    wb.watch({"critic": alone.network}, dir="gan").load()
    assert alone.values() == critic.values()
    with pytest.raises(ValueError, match=r"no network judge, but .*network critic"):
        wb.watch({"judge": alone.network}, dir="gan").load()


def test_a_network_without_values_is_saved_once_it_has_them():
    loop = Gluon()
    watch = loop.watched()
    assert watch.checkpoints == []
    with pytest.raises(wb.RunError, match="no values to save yet"):
        watch.save()
    assert [c.reason for c in loop.train(watch, 1).checkpoints] == ["epoch"]


def test_each_save_holds_the_values_of_its_moment():
    weight = wb.nd.zeros(2)
    watch = wb.watch(weight)
    saved = []
    for value in (1, 2, 3):
        weight[:] = value
        saved.append(watch.save())
    assert watch.checkpoints[1:] == saved
    watch.load(saved[1])
    assert weight.asnumpy().tolist() == [2, 2]


def test_a_load_keeps_the_steps_that_it_undoes():
    loop = Gluon()
    watch = loop.train(loop.watched(), 1)
    watch.step(loss=loop.update(X, Y))
    values = loop.values()
    watch.load(at=1)
    watch.load(watch.checkpoints[-1])
    assert loop.values() == values


def test_pruning_keeps_the_start_the_best_the_saved_and_the_newest():
    watch = wb.watch(wb.nd.zeros(2), checkpoint_bytes=0)
    for accuracy in (0.1, np.nan, 0.9, 0.3, 0.2, 0.4):
        watch.step()
        watch.epoch(val_accuracy=accuracy)
        if accuracy == 0.3:
            watch.save()
    kept = [(c.epoch, c.reason) for c in watch.checkpoints]
    assert kept == [(0, "start"), (3, "epoch"), (4, "saved"), (6, "epoch")]
    assert watch.load("best").epoch == 3
    with pytest.raises(ValueError, match=r"no checkpoint at 2; its epochs with one: \[0, 3, 6\]"):
        watch.load(at=2)


def test_without_a_loss_or_an_accuracy_no_epoch_is_the_best():
    (watch := wb.watch()).epoch(sharpness=1)
    assert watch.best is None


def test_the_timer_saves_a_loop_without_epochs():
    watch = wb.watch(wb.nd.zeros(2), checkpoint_seconds=0)
    watch.step()
    assert [c.reason for c in watch.checkpoints] == ["start", "timer"]


def test_a_damaged_checkpoint_is_passed_over():
    loop = Gluon()
    watch = loop.train(loop.watched(), 2)
    path = watch.checkpoints[-1].path
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises(wb.RunError, match="damaged"):
        watch.load(at=2)
    with pytest.warns(UserWarning, match="damaged"):
        assert watch.load().epoch == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (lambda loop: ("lenet",), "as its network a Gluon block.*not str"),
        (lambda loop: (loop.optimizer, loop.network), "as its network .*not Trainer"),
        (lambda loop: (loop.network, [loop.network]), "as its optimizer .*not HybridSequential"),
    ],
)
def test_what_cannot_be_watched_is_refused_before_a_folder_is_made(arguments, cause, tmp_path):
    with pytest.raises(TypeError, match=cause):
        wb.watch(*arguments(Gluon()))
    assert not list(tmp_path.iterdir())

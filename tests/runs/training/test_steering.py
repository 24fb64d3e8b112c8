"""Start, pause, step, resume and stop, from any thread."""

import dataclasses
import itertools
import random
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import workbench as wb
from support.runs import assert_identical, assert_same_params, python, wait_until

SMALL = {"batch_size": 16, "epochs": 4}


def test_the_states_of_a_run(data):
    run, events = wb.Run("lenet", data, batch_size=8, epochs=10_000), []
    run.subscribe(events.append)
    assert run.state == "ready"
    run.start()
    wait_until(lambda: run.progress.step > 2)
    assert not run.wait(0.01)
    run.pause()
    step, params = run.progress.step, run.params
    assert run.wait(60)
    assert_same_params(run.params, params)
    assert_same_params(wb.Run.open(run.dir).params, params)
    run.step()
    assert (run.state, run.progress.step) == ("paused", step + 1)
    run.resume()
    run.stop()
    states = [event.values["state"] for event in events if event.kind == "state"]
    assert states == ["running", "paused", "running", "paused", "running", "stopped"]
    assert events == run.events
    assert wb.Run.open(run.dir).state == "stopped"


def test_stepping_through_equals_fitting(data):
    run = wb.Run("mlp", data, epochs=2)
    for _ in range(4):
        run.step()
    assert run.state == "finished"
    assert_identical(run, wb.Run("mlp", data, epochs=2).fit())


def test_curves_move_within_an_epoch_and_events_are_immutable(data):
    events = wb.Run("mlp", data, batch_size=4, epochs=1).fit().events
    assert len([e for e in events if e.kind == "progress" and e.epoch < 1]) >= 8
    probe = next(event for event in events if event.kind == "probe")
    assert probe.epoch < 1
    with pytest.raises(TypeError):
        probe.values["val_accuracy"] = 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        probe.step = 0


@pytest.mark.long
def test_two_runs_at_once_each_match_their_solo_result(fashion):
    makers = (
        lambda: wb.Run("lenet", fashion, epochs=1),
        lambda: wb.Run("mlp", fashion, optimizer="sgd", seed=3, threads=1, epochs=8),
    )
    runs = [make() for make in makers]
    for run in runs:
        run.start()
    assert all(run.wait(300) for run in runs)
    for run, make in zip(runs, makers, strict=True):
        assert_identical(run, make().fit())


@pytest.mark.long_after(1)
@pytest.mark.parametrize("seed", range(3))
def test_random_commands_from_many_threads_lose_no_event_and_replay(data, seed):
    run, heard, steps = wb.Run("lenet", data, batch_size=16, epochs=40), [], []
    run.subscribe(heard.append)
    run.subscribe(lambda event: steps.append(event.step), every=3)
    x, rates, numbers = data.val.arrays()[0], [], itertools.count(1)

    def change():
        rates.append(rate := 1e-5 * next(numbers))
        run.set(lr=rate, frozen=["conv1"] * (len(rates) % 2))

    commands = [run.start, run.pause, run.step, run.stop, run.save, run.resume, change, change]
    commands += [run.fork, run.refresh, run.to_code, run.hints, lambda: run.inspect().layers()]
    commands += [lambda: run.predict(x), lambda: run.params, lambda: run.curves.get("train_loss")]

    def fire(thread):
        for command in random.Random(f"{seed} {thread}").choices(commands, k=20):
            command()

    run.step()
    with ThreadPoolExecutor(4) as threads:  # a deadlock ends in the tests' time-out
        list(threads.map(fire, range(4)))
    run.step()
    run.stop()
    assert run.wait(60)
    assert heard == run.events == wb.Run.open(run.dir).events
    assert steps == list(range(3, run.progress.step + 1, 3))
    assert sorted(event.values["lr"] for event in run.curves.changes) == sorted(rates)
    exec(run.to_code(), names := {"data": data})
    assert_identical(names["run"], run)


def test_a_subscriber_may_steer_and_may_fail(data, caplog):
    run = wb.Run("mlp", data, **SMALL)
    run.subscribe(lambda event: 1 / 0)
    unsubscribe = run.subscribe(lambda event: event.kind == "epoch" and run.stop())
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        assert (run.fit().state, len(run.history)) == ("stopped", 1)
    assert "ZeroDivisionError" in caplog.text
    unsubscribe()
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        assert run.fit().state == "finished"


def buggy(event):
    raise KeyError("loss")


@pytest.mark.parametrize("command", ["fit", "step", "save"])
def test_a_subscribers_error_is_one_warning_at_its_line_for_each_run(data, command):
    with warnings.catch_warnings(record=True, action="default") as warned:
        for run in (wb.Run("mlp", data, **SMALL), wb.Run("mlp", data, **SMALL)):
            run.subscribe(buggy)
            getattr(run, command)()
    place = __file__, buggy.__code__.co_firstlineno + 1
    assert [(str(w.message), w.filename, w.lineno) for w in warned] == [
        ("The callback buggy failed at step 0: KeyError('loss')", *place)
    ] * 2


def test_a_subscribers_error_in_the_background_warns_at_once_and_in_wait(data):
    run = wb.Run("mlp", data, **SMALL)
    run.subscribe(buggy, every=5)
    with warnings.catch_warnings(record=True, action="default") as warned:
        run.start()
        wait_until(lambda: warned)
    with pytest.warns(UserWarning, match="buggy failed at step 5: KeyError"):
        assert run.wait(60)
    assert run.state == "finished"


def test_a_subscribers_error_under_a_strict_filter_pauses_the_run_and_loses_nothing(data):
    run = wb.Run("mlp", data, **SMALL)
    run.subscribe(buggy, every=5)
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match="KeyError"):
        run.fit()
    reopened = wb.Run.open(run.dir, data=data)
    assert (run.state, reopened.progress.step) == ("paused", 5)
    assert_identical(reopened.fit(), wb.Run("mlp", data, **SMALL).fit())


@pytest.mark.parametrize("blocking", ["fit", "wait"])
def test_a_subscriber_that_would_wait_for_itself_is_refused(data, blocking):
    run = wb.Run("mlp", data, **SMALL)
    run.subscribe(lambda event: getattr(run, blocking)())
    with pytest.warns(UserWarning, match="A subscriber cannot fit or wait"):
        run.step()


@pytest.mark.usefixtures("_interruptible")
@pytest.mark.parametrize("interrupts", [1, 2])
def test_an_interrupt_pauses_fit_and_frees_the_folder(data, capsys, interrupts):
    run, handler = wb.Run("mlp", data, **SMALL), signal.getsignal(signal.SIGINT)

    def interrupt(event):
        if event.kind == "progress" and event.step > 15:
            for _ in range(interrupts):
                signal.raise_signal(signal.SIGINT)

    run.subscribe(interrupt)
    assert run.fit().state == "paused"
    assert "Paused at epoch 1." in capsys.readouterr().out
    assert signal.getsignal(signal.SIGINT) is handler
    assert_identical(wb.Run.open(run.dir, data=data).fit(), wb.Run("mlp", data, **SMALL).fit())


def test_leaving_python_pauses_a_background_run():
    python("""
import time, workbench as wb
run = wb.Run("mlp", "fashion-sample", epochs=10_000, dir="left")
run.start()
while not run.progress.step:
    time.sleep(0.01)
""")
    assert wb.Run.open("left").checkpoints[-1].step > 0
    assert [info.state for info in wb.list_runs(".")] == ["interrupted"]


def test_a_run_trains_the_epochs_that_another_writer_added():
    run = wb.Run("mlp", "moons", epochs=1).fit(progress=False)
    wb.Run.open(run.dir).set(epochs=2)
    run.refresh()
    assert len(run.fit(progress=False).history) == 2

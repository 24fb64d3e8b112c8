"""Pause, step, stop and the learning rate, from the loop's thread and from others."""

import threading

import pytest

import workbench as wb
from support.loops import KINDS, Gluon, X, Y, in_background
from support.runs import wait_until


@pytest.mark.parametrize("kind", KINDS)
def test_another_thread_steers_between_two_steps(kind):
    loop, threads = kind(), set()
    watch = loop.watched()
    watch.subscribe(lambda event: threads.add(threading.current_thread()))
    with in_background(loop, watch) as thread:
        watch.pause()
        step, values = watch.progress.step, loop.values()
        assert (watch.state, watch.checkpoints[-1].step) == ("paused", step)
        watch.set(lr=0.003)
        saved = watch.save()
        assert (watch.progress.step, loop.values(), loop.rate()) == (step, values, 0.003)
        with pytest.raises(wb.RunError, match="step_once"):
            watch.step()

        watch.step_once()
        wait_until(lambda: watch.progress.step > step)
        assert (watch.save().step, watch.state) == (step + 1, "paused")
        assert loop.values() != values
        watch.load(saved)
        assert loop.values() == values

        watch.resume()
        wait_until(lambda: watch.progress.step > step + 10)
        assert watch.state == "running"
    assert threads == {thread}
    assert (thread.is_alive(), watch.state) == (False, "stopped")
    values = loop.values()
    assert watch.load().step == watch.progress.step
    assert loop.values() == values


def test_a_loop_may_begin_paused():
    loop = Gluon()
    (watch := loop.watched()).pause()
    with in_background(loop, watch):
        assert (watch.save().step, watch.state) == (1, "paused")


def test_stop_ends_the_loop_even_through_a_broad_except():
    def train():
        for step in range(1, 10):
            try:
                watch.step(loss=1)
            except Exception:
                continue
            if step == 3:
                watch.stop()

    watch = wb.watch()
    with pytest.raises(wb.Stopped) as stop:
        train()
    assert stop.value._render_traceback_() == ["run-001 is stopped at step 3."]
    watch.step(loss=1)
    assert (watch.state, watch.progress.step) == ("running", 4)


def test_a_subscriber_may_stop_it():
    loop = Gluon()
    with loop.watched() as watch:
        watch.subscribe(lambda event: event.kind == "epoch" and event.epoch == 2 and watch.stop())
        loop.train(watch, 5)
    assert (watch.state, len(watch.history)) == ("stopped", 2)


def test_commands_work_once_the_loops_thread_has_ended():
    loop, may_end = Gluon(), threading.Event()
    watch = loop.watched()
    thread = threading.Thread(target=lambda: (watch.step(loss=loop.update(X, Y)), may_end.wait()))
    thread.start()
    wait_until(lambda: watch.progress.step)
    threading.Timer(0.05, may_end.set).start()
    assert watch.save().step == 1
    thread.join()
    watch.refresh()
    assert (watch.state, watch.message) == ("stopped", "The loop ended without watch.finish().")
    assert [info.state for info in wb.list_runs()] == ["stopped"]


def test_rates_keep_their_ratios_even_through_zero():
    first, second = Gluon(), Gluon()
    groups = [{"params": second.network[0].collect_params(), "lr": 0.5}]
    grouped = wb.gluon.Trainer(groups, "sgd", {"learning_rate": 0.04})
    watch = wb.watch(None, [first.optimizer, grouped])
    for rate in (0.03, 0, 0, 1e-4):
        watch.set(lr=rate)
        assert watch.lr == first.rate() == rate
        others = grouped.learning_rate, grouped.optimizer._get_lr(0)
        assert others == pytest.approx((4 * rate, 50 * rate))


def test_a_schedule_goes_on_from_the_new_rate():
    schedule = wb.lr_scheduler.CosineScheduler(100, 0.1, final_lr=0.01, warmup_steps=10)
    optimizer = wb.optimizer.create("sgd", lr_scheduler=schedule)
    usual, watch = [schedule(update) for update in range(100)], wb.watch(None, optimizer)
    with pytest.raises(ValueError, match="rate is 0 at this step"):
        watch.set(lr=0.1)
    optimizer.num_update = 50
    watch.set(lr=usual[50] / 2)
    assert [2 * schedule(update) for update in range(100)] == pytest.approx(usual)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"lr": -1}, "at least 0"), ({"lr": "fast"}, "lr must be"), ({"wd": 0}, "only lr")],
)
def test_a_bad_change_is_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        (loop := Gluon()).watched().set(**change)
    assert loop.rate() == 0.01


def test_without_an_optimizer_there_is_no_rate():
    with pytest.raises(ValueError, match="given no optimizer"):
        wb.watch().set(lr=0.1)


def test_an_interrupt_ends_a_pause_that_nobody_can_resume():
    def interrupt(event):
        if event.kind == "waiting":
            raise KeyboardInterrupt

    (watch := wb.watch()).subscribe(interrupt)
    watch.step()
    watch.pause()
    with pytest.raises(KeyboardInterrupt):
        watch.step()
    assert (watch.state, watch.checkpoints[-1].step) == ("stopped", 2)
    watch.step()
    assert watch.state == "running"

import pickle

import numpy as np
import pytest

import workbench as wb

GRADS = np.random.default_rng(0).normal(size=(20, 5)) * 3
COMMON = {"learning_rate": 0.05, "wd": 0.1, "rescale_grad": 0.5, "clip_gradient": 1.0}


def trajectory(name, **settings):
    weight = wb.nd.ones(5, dtype=np.float64)
    update = wb.optimizer.get_updater(wb.optimizer.create(name, **COMMON, **settings))
    for grad in GRADS:
        update(0, wb.nd.array(grad, dtype=np.float64), weight)
    return weight.asnumpy()


@pytest.mark.parametrize("name", ["sgd", "ccSGD"])
def test_sgd_keeps_the_rate_inside_its_momentum(name):
    w, m = np.ones(5), 0
    for t, g in enumerate(GRADS):
        m = 0.9 * m - 0.05 * 0.5 ** (t // 7) * (np.clip(0.5 * g, -1, 1) + 0.1 * w)
        w = w + m
    schedule = wb.lr_scheduler.FactorScheduler(7, 0.5)
    np.testing.assert_allclose(trajectory(name, momentum=0.9, lr_scheduler=schedule), w, rtol=1e-12)


def test_adam_clips_after_decay_and_corrects_its_bias():
    w, m, v = np.ones(5), 0, 0
    for t, g in enumerate(GRADS, 1):
        b = np.clip(0.5 * g + 0.1 * w, -1, 1)
        m, v = 0.9 * m + 0.1 * b, 0.999 * v + 0.001 * b**2
        w = w - 0.05 * np.sqrt(1 - 0.999**t) / (1 - 0.9**t) * m / (np.sqrt(v) + 1e-8)
    np.testing.assert_allclose(trajectory("adam"), w, rtol=1e-12)


def test_factor_schedule_cuts_after_the_step_and_has_a_floor():
    schedule = wb.lr_scheduler.FactorScheduler(5000, 0.1, stop_factor_lr=2e-3, base_lr=0.1)
    assert [schedule(t) for t in (1, 5000, 5001, 10_001)] == pytest.approx([0.1, 0.1, 0.01, 2e-3])


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("lion", {}, "choose from: adadelta, adagrad, adam"),
        ("adam", {"momentum": 0.9}, "no setting 'momentum'; its settings are: .*beta1"),
        ("adam", {"beta1": 1}, "beta1 must be at least 0 and below 1"),
        ("sgd", {"learning_rate": float("nan")}, "finite number"),
        ("rprop", {"etas": (1.1, 1.2)}, "either side of 1"),
        ("rprop", {"step_sizes": 3}, "step_sizes must be two positive numbers"),
    ],
)
def test_bad_settings_are_named(name, settings, message):
    with pytest.raises(ValueError, match=message):
        wb.optimizer.create(name, **settings)


def test_the_catalog_lists_inherited_settings():
    settings = wb.catalog("optimizer")["ccsgd"].settings
    assert (settings["momentum"].default, settings["wd"].type) == (0, float)
    assert settings["clip_gradient"].parse(" ") is None


def test_asgd_averages_the_weights_after_t0():
    weight = wb.nd.ones(5, dtype=np.float64)
    update, path = wb.optimizer.get_updater(wb.optimizer.ASGD(t0=5)), []
    for step, grad in enumerate(GRADS, 1):
        update(0, wb.nd.array(grad, dtype=np.float64), weight)
        path.append(weight.asnumpy())
        # Update t weighs in with 1/max(1, t − 1 − t0), so the mean starts with the seventh.
        expected = np.mean(path[6:], axis=0) if step > 7 else path[-1]
        np.testing.assert_allclose(update.states[0][0], expected, rtol=1e-12)
    assert not np.allclose(expected, weight)


def test_a_schedule_scales_a_groups_own_rate():
    schedule = wb.lr_scheduler.MultiFactorScheduler([1], 0.5)
    optimizer = wb.optimizer.SGD(learning_rate=0.1, wd=1, lr_scheduler=schedule)
    optimizer.set_group(["own"], lr=0.4, wd=0)
    update, weights = (
        wb.optimizer.get_updater(optimizer),
        {k: wb.nd.ones(1) for k in ("own", "rest")},
    )
    for _ in range(2):
        for name, weight in weights.items():
            update(name, wb.nd.ones(1), weight)
    assert [w.asscalar() for w in weights.values()] == pytest.approx(
        [1 - 0.4 - 0.2, 0.8 - 0.05 * 1.8]
    )


def test_warm_up_alone_rises_to_the_optimizers_rate():
    schedule = wb.lr_scheduler.create("warmup", warmup_steps=4)
    wb.optimizer.SGD(learning_rate=0.8, lr_scheduler=schedule)
    assert [schedule(t) for t in (1, 3, 4, 99)] == pytest.approx([0.2, 0.6, 0.8, 0.8])


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("multi-factor", {"step": [5, 5]}, "rising update numbers"),
        ("cosine", {"max_update": 5, "warmup_steps": 5}, "max_update must be above 5"),
        ("poly", {}, "needs max_update"),
        ("one-cycle", {"max_update": 9, "pct_start": 2}, "pct_start must be"),
    ],
)
def test_bad_schedules_are_explained(name, settings, message):
    with pytest.raises(ValueError, match=message):
        wb.lr_scheduler.create(name, **settings)(1)


def test_mxnets_pickled_states_are_refused_as_such():
    updater = wb.optimizer.get_updater(wb.optimizer.SGD())
    with pytest.raises(ValueError, match="a pickle, as MXNet writes them"):
        updater.set_states(pickle.dumps({0: None, 1: None}))

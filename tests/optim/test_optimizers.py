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
        ("lion", {}, "choose from: adam, sgd, ccsgd"),
        ("adam", {"momentum": 0.9}, "no setting 'momentum'; its settings are: .*beta1"),
        ("adam", {"beta1": 1}, "beta1 must be at least 0 and below 1"),
        ("sgd", {"learning_rate": float("nan")}, "finite number"),
        ("sgd", {"multi_precision": True}, "multi_precision"),
    ],
)
def test_bad_settings_are_named(name, settings, message):
    with pytest.raises(ValueError, match=message):
        wb.optimizer.create(name, **settings)


def test_the_catalog_lists_inherited_settings():
    settings = wb.catalog("optimizer")["ccsgd"].settings
    assert (settings["momentum"].default, settings["wd"].type) == (0, float)
    assert settings["clip_gradient"].parse(" ") is None

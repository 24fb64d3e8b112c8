import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical

NAMES = ["adamax", "nadam", "ftml", "ftrl", "signum", "dcasgd", "lamb", "lars"]


@pytest.mark.parametrize("name", NAMES)
def test_a_run_learns_with_it_and_resumes_exactly(name):
    lr, own = {"lars": (0.5, {"momentum": 0.5, "eta": 0.5}), "dcasgd": (2, {})}.get(name, (0.5, {}))
    settings = {"optimizer": {"name": name} | own, "lr": lr, "schedule": "cosine", "epochs": 1}
    whole, cut = (wb.Run("linear", "positive-sum", batch_size=50, **settings) for _ in range(2))
    for _ in range(7):
        cut.step()
    cut.stop()
    assert_identical(wb.Run.open(cut.dir).fit(), whole.fit())
    assert whole.history[-1]["val_accuracy"] > 0.8


@pytest.mark.parametrize("name", [*NAMES, "sgld"])
def test_a_weight_rests_at_a_rate_of_0_and_stays_finite_without_a_gradient(name):
    optimizer, weight = wb.optimizer.create(name, learning_rate=0), wb.nd.array([1, 2])
    update = wb.optimizer.get_updater(optimizer)
    update(0, wb.nd.array([0, 1]), weight)
    assert weight.asnumpy().tolist() == [1, 2]
    optimizer.set_learning_rate(0.1)
    update(0, wb.nd.array([0, 1]), weight)
    assert np.isfinite(weight.asnumpy()).all()
    assert weight[1] != 2


def test_langevin_steps_have_the_rate_as_their_variance():
    wb.random.seed(0)
    weight = wb.nd.zeros(20_000)
    wb.optimizer.SGLD(learning_rate=0.04).update(0, weight, wb.nd.ones(20_000) * 10, None)
    values = weight.asnumpy()
    assert (values.mean(), values.var()) == pytest.approx((-0.2, 0.04), rel=0.04)


def test_float32_copies_are_part_of_the_saved_state():
    def updater():
        return wb.optimizer.Updater(wb.optimizer.SGD(learning_rate=2e-4, multi_precision=True))

    first, second = updater(), updater()
    weight, grad = (wb.nd.ones(1, dtype="float16") for _ in range(2))
    first([0], [grad], [weight])
    assert weight.asscalar() == 1
    second.set_states(first.get_states(dump_optimizer=True))
    second(0, grad, weight)
    assert weight.asscalar() == np.float16(1 - 4e-4) < 1


def test_settings_for_loops_by_hand_stay_out_of_menus_and_runs():
    assert not {"sym", "lazy_update"} & wb.catalog("optimizer")["sgd"].settings.keys()
    run = wb.Run("linear", "positive-sum", optimizer="sgd", metrics="f1")
    assert run.config["optimizer_params"] == {}
    assert "output_names" not in run.config["metrics"][0]

"""Clipping by the norm of the whole gradient."""

import numpy as np
import pytest

import workbench as wb
from golden import sequences, store
from support.runs import assert_identical, python
from workbench.optim.optimizer import OPTIMIZERS
from workbench.optim.schedules import SCHEDULES


def new_run(**settings):
    x, y, start = sequences.clipping_problem()
    net = wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=3, name="fc")
    settings = {"optimizer": "sgd", "lr": 0.3, "epochs": sequences.CLIPPED_STEPS} | settings
    data = wb.datasets.load((x, y), val=0)
    return wb.Run(net, data, params=start, loader={"standardize": "never"}, **settings)


def next_stride(run):
    """The norm of what the next step adds to the parameters."""
    before = run.params
    run.step()
    return sum(((after - before[name]) ** 2).sum() for name, after in run.params.items()) ** 0.5


@pytest.mark.parametrize(
    "how",
    [{}, {"optimizer": "perarray"}, {"sub_batches": 3}, {"device": [wb.cpu(0), wb.cpu(1)]}],
    ids=str,
)
def test_it_trains_as_pytorch_does(how):
    @OPTIMIZERS.register
    class PerArray(wb.optimizer.SGD):
        def update(self, *arguments):
            super().update(*arguments)

    settings = {"clip_norm": sequences.CLIP_NORM, "momentum": 0.5, "wd": 0.01, "wd_on": "all"}
    store.assert_agree(new_run(**settings, **how).fit().params, sequences.stored()["clip_norm"])


@pytest.mark.parametrize("how", [{"reduction": "sum"}, {"batch_size": 7}, {"frozen": "fc_weight"}])
def test_each_step_is_as_long_as_the_limit(how):
    run = new_run(clip_norm=0.01, lr=2, **how)
    assert [next_stride(run) for _ in range(3)] == pytest.approx([0.02] * 3, rel=1e-3)


def test_a_limit_that_is_not_reached_changes_nothing():
    assert_identical(new_run(clip_norm=100).fit(), new_run().fit())


def test_it_can_be_changed_and_is_kept():
    run = new_run(lr=1)
    assert next_stride(run) > 0.5
    for limit in (0.1, 0.02):
        run.set(clip_norm=limit)
        assert next_stride(run) == pytest.approx(limit, rel=1e-3)
    run.stop()
    assert wb.Run.open(run.dir).config["clip_norm"] == 0.02
    assert next_stride(run.fork(clip_norm=None)) > 0.3
    with pytest.raises(ValueError, match="clip_norm must be above 0"):
        run.set(clip_norm=0)


def test_its_code_replays_it():
    run = wb.Run("mlp", "moons", optimizer="sgd", clip_norm=0.05, epochs=2).fit(steps=9)
    run.set(clip_norm=0.2)
    printed = python(run.fit().to_code() + "print(run.params['w0'].tobytes().hex())")
    assert printed.split()[-1] == run.params["w0"].tobytes().hex()


def test_the_gpt_recipe_has_nanogpts_schedule():
    schedule = SCHEDULES.build(wb.zoo.recipe("gpt")["schedule"] | {"base_lr": 1e-3})
    steps = np.arange(1, 2100)
    falling = np.cos(np.pi * np.clip((steps - 100) / 1900, 0, 1) / 2) ** 2
    expected = np.where(steps < 100, 1e-5 * steps, 1e-4 + 9e-4 * falling)
    np.testing.assert_allclose(list(map(schedule, steps)), expected)

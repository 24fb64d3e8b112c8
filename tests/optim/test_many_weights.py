"""A trainer updates all weights in one native call, which must do what a call for each does."""

import numpy as np
import pytest

import workbench as wb
from workbench import autograd, gluon, nd

SHAPES = (3,), (17, 5), (2, 3, 3, 3), (1,)
SETTINGS = {"learning_rate": 0.05, "wd": 0.1, "clip_gradient": 1.0}
OPTIMIZERS = [(name, {}) for name in wb.catalog("optimizer")]
OPTIMIZERS += [("sgd", {"momentum": 0.9}), ("rmsprop", {"centered": True})]


def trained(optimizer, dtypes=("float32",) * 4, one_by_one=False, trainer_class=gluon.Trainer):
    """The weights after some steps, in each of which another is left out."""
    generator, parameters = np.random.default_rng(0), []
    for n, (shape, dtype) in enumerate(zip(SHAPES, dtypes, strict=True)):
        parameter = gluon.Parameter(f"w{n}_weight", shape=shape, dtype=dtype, lr_mult=1 + n // 2)
        parameter.initialize(wb.init.One())
        parameters.append(parameter)
    trainer = trainer_class(parameters, optimizer)
    for step in range(6):
        for parameter in (p for n, p in enumerate(parameters) if n != step):
            slopes = nd.array(generator.normal(size=parameter.shape), dtype=parameter.dtype)
            with autograd.record():
                loss = parameter.data() * slopes
            loss.backward()
            if one_by_one:
                trainer.step(2, ignore_stale_grad=True)
        trainer.step(2, ignore_stale_grad=True)
    return np.concatenate([parameter.data().asnumpy().ravel() for parameter in parameters])


@pytest.mark.parametrize(("name", "own"), OPTIMIZERS)
def test_together_as_one_by_one_and_as_in_float64(name, own):
    def weights(*how, **options):
        return trained(wb.optimizer.create(name, **SETTINGS, **own), *how, **options)

    together = weights()
    np.testing.assert_array_equal(together, weights(one_by_one=True))
    for dtypes in (["float64"] * 4, ["float32", "float64"] * 2):
        np.testing.assert_allclose(together, weights(dtypes), rtol=1e-5, atol=1e-6)


def test_an_update_that_is_replaced_gets_every_weight():
    class Doubling(wb.optimizer.SGD):
        def update(self, index, weight, grad, state):
            super().update(index, weight, 2 * grad, state)

    patched = wb.optimizer.SGD(learning_rate=0.1)
    plain = patched.update
    patched.update = lambda index, weight, grad, state: plain(index, weight, 2 * grad, state)
    expected = trained(wb.optimizer.SGD(learning_rate=0.2))
    for optimizer in (Doubling(learning_rate=0.1), patched):
        np.testing.assert_array_equal(trained(optimizer), expected)


def test_a_subclass_may_give_each_weight_its_own_rate():
    class Selective(wb.optimizer.Adam):
        def _get_lr(self, index):
            return 0.1 * (index == 1)

    assert np.flatnonzero(trained(Selective()) != 1).tolist() == list(range(3, 88))


@pytest.mark.parametrize("half", ["allreduce_grads", "update"])
def test_a_step_calls_each_half_that_is_replaced(half):
    calls = []

    def noted(self, *args):
        calls.append(half)
        getattr(gluon.Trainer, half)(self, *args)

    def patched(*args):
        setattr(trainer := gluon.Trainer(*args), half, noted.__get__(trainer))
        return trainer

    for trainer_class in (type("Own", (gluon.Trainer,), {half: noted}), patched):
        np.testing.assert_array_equal(trained("sgd", trainer_class=trainer_class), trained("sgd"))
    assert len(calls) == 12


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_gradient_may_be_numpys(kind):
    weight = nd.ones(2)
    wb.optimizer.get_updater(wb.optimizer.SGD(learning_rate=0.5))(0, kind([1, 2]), weight)
    assert weight.tolist() == [0.5, 0]


def test_a_gradient_may_be_the_weight_itself():
    weight = nd.array([1, 2])
    wb.optimizer.get_updater(wb.optimizer.SGD(learning_rate=0.25, wd=1))(0, weight, weight)
    assert weight.tolist() == [0.5, 1]

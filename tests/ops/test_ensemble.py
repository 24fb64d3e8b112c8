import numpy as np
import pytest

import workbench as wb

GENERATOR = np.random.default_rng(0)
CASES = {
    "softmax": (wb.gluon.loss.SoftmaxCrossEntropyLoss(), GENERATOR.integers(0, 3, 5)),
    "sigmoid": (wb.gluon.loss.SigmoidBinaryCrossEntropyLoss(), GENERATOR.integers(0, 2, (5, 3))),
    "mse": (wb.gluon.loss.MSELoss(), GENERATOR.normal(size=(5, 3))),
}


@pytest.mark.parametrize("name", CASES)
def test_each_member_gets_the_gradient_of_its_own_loss(name):
    loss, labels = CASES[name][0], wb.nd.array(CASES[name][1])
    members = wb.nd.array(np.random.default_rng(1).normal(size=(5, 4, 3)))
    members.attach_grad()

    def gradient(losses):
        with wb.autograd.record():
            total = losses()
        total.backward()
        return members.grad.asnumpy().copy()

    together = gradient(lambda: loss(wb.nd.Ensemble(members, loss=name), labels))
    apart = gradient(lambda: sum(loss(members[:, number], labels) for number in range(4)) / 4)
    np.testing.assert_allclose(together, apart, atol=1e-6)
    assert abs(gradient(lambda: loss(wb.nd.Ensemble(members), labels)) - apart).max() > 0.01

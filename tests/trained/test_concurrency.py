"""Predicting from several threads, in a forked child, and in a copy."""

import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import workbench as wb
from support.runs import python
from workbench.gluon import nn

X = np.random.default_rng(0).normal(size=(400, 8)).astype(np.float32)


def trained_run():
    return wb.Run("mlp", (X, X[:, 0] > 0), epochs=1).fit(progress=False)


def hybridized_block():
    net = nn.HybridSequential()
    net.add(nn.Dense(32, "relu", in_units=8), nn.Dense(2, in_units=32))
    net.initialize()
    net.hybridize()
    return lambda x: net(wb.nd.array(x)).asnumpy()


@pytest.fixture
def _restless_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.long_after(1)
@pytest.mark.usefixtures("_restless_threads")
@pytest.mark.parametrize(
    "make",
    [
        lambda: wb.model.load(trained_run().dir).predict,
        lambda: trained_run().predict,
        hybridized_block,
    ],
    ids=["model", "run", "block"],
)
def test_each_thread_gets_its_own_answers(make):
    predict = make()
    # Mostly of one size, for which threads compete; the others push plans out of the cache.
    requests = [X[i : i + (16 if i % 8 else 1 + i % 23)] for i in range(300)]
    expected = list(map(predict, requests))
    with ThreadPoolExecutor(4) as pool:
        for found, wanted in zip(pool.map(predict, requests), expected, strict=True):
            np.testing.assert_array_equal(found, wanted)


def test_a_model_that_has_predicted_can_be_sent_to_another_process():
    model = wb.model.load(trained_run().dir)
    expected = model.predict(X[:5])
    model.predict(X[5:10])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X[:5]), expected)


FORKING = """
import os, signal, sys, threading, time
import numpy as np
import workbench as wb
from workbench.backend.cpu.native import cache

x = np.random.default_rng(0).normal(size=(512, 256)).astype("float32")
resting, busy = (wb.Run("mlp", (x, x[:, 0] > 0), epochs=n) for n in (1, 10**6))
model = wb.model.load(resting.fit(progress=False).dir)
expected = model.predict(x)

def pester():
    while True:
        model.predict(x), resting.predict(x)
        with cache._lock:  # as while a kernel compiles
            time.sleep(0.01)

threading.Thread(target=pester, daemon=True).start()
busy.start()
for _ in range(6):
    time.sleep(0.05)
    if not (child := os.fork()):
        signal.alarm(60)
        busy._controller.halt = lambda state: os._exit(2)  # leaving must not touch the folder
        assert np.isfinite(busy.predict(x)).all()
        for predict in (model.predict, resting.predict):
            np.testing.assert_allclose(predict(x[:300]), expected[:300], atol=1e-5)
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0
print(busy.state)
"""


@pytest.mark.long
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_predicts_whatever_its_parents_threads_were_doing():
    assert python(FORKING).split() == ["running"]

import re

import numpy as np
import pytest

import workbench as wb
from support import jobs
from workbench import gluon


def trained(document, **options):
    return wb.jobs.get(wb.jobs.run(wb.jobs.put(document), **options))


@pytest.mark.parametrize("criterion", jobs.ENDINGS)
def test_weights_match_a_hand_calculation(criterion, store):
    document = jobs.document(criterion, store)
    result = wb.jobs.get(wb.jobs.run(wb.jobs.put(document, store=store), store=store), store=store)
    jobs.assert_trained(result, criterion)
    assert result | {"Model": None} == document | {"Model": None}
    assert result["Model"]["config"][0]["config"]["name"] == "dense"


def test_iters_without_a_criterion_mean_mseloss():
    document = jobs.document()
    del document["config"]["criterion"]
    jobs.assert_trained(trained(document), "mseloss")


def test_the_earliest_jobs_are_given_their_tensors():
    document = jobs.document(None, lr=123)
    tensors = {key: document.pop(key) for key in ("input", "target")}
    with pytest.raises(ValueError, match=r"names no input.*--input"):
        trained(document)
    jobs.assert_trained(trained(document, **tensors), None)


def test_a_result_is_a_job_that_goes_on():
    half = wb.jobs.run(wb.jobs.put(jobs.document(iters=3)))
    whole = trained(jobs.document(iters=6))
    assert wb.jobs.get(wb.jobs.run(half))["Model"] == whole["Model"]


def test_an_experiment_gives_one_of_results_and_the_registry_lists_them(store):
    criteria = "nll_loss", "mseloss"
    hashes = [wb.jobs.put(jobs.document(criterion, store), store=store) for criterion in criteria]
    experiment, name = wb.jobs.put({"jobs": hashes}, store=store), "../a <b>/ü"
    outcome = wb.jobs.run(experiment, store=store, name=name)
    results = wb.jobs.get(outcome, store=store)["jobs"]
    for result, criterion in zip(results, criteria, strict=True):
        jobs.assert_trained(wb.jobs.get(result, store=store), criterion)
    assert wb.jobs.run(experiment, store=store, name=name) == outcome
    wb.jobs.run(hashes[0], store=store)
    registry = wb.jobs.registry(store=store)
    assert (registry[name], registry[hashes[0]]) == (results, results[:1])


def test_dropout_does_not_rescale_and_follows_the_seed():
    document = jobs.document()
    dropout = {"class_name": "Dropout", "config": {"rate": 0.25}}
    document["Model"]["config"].insert(2, dropout)
    assert trained(document) == trained(document) != trained(document, seed=1)
    block, ones = wb.jobs.to_block(document)[2], wb.nd.ones((100, 100))
    with wb.autograd.record():
        kept = block(ones).asnumpy()
    np.testing.assert_allclose(np.unique(kept), [0, 1], rtol=1e-6)
    assert kept.mean() == pytest.approx(0.75, abs=0.02)
    assert (block(ones).asnumpy() == 0.75).all()


def test_a_probability_of_zero_for_a_wrong_class_is_harmless():
    document = jobs.document("categorical_crossentropy")
    document["Model"]["config"] = [
        jobs.linear(np.array([[200.0, 0]])),
        document["Model"]["config"][-1],
    ]
    for key, values in {"input": [[1.0]], "target": [[1.0, 0]]}.items():
        document[key] = wb.jobs.put(wb.jobs.tensor(values))
    assert trained(document)["Model"]["config"][0]["config"]["weights"]["data"] == [200, 0]


def test_a_model_becomes_a_block_that_a_run_trains_and_becomes_a_job_again():
    document = jobs.document("cross_entropy_loss")
    net = wb.jobs.to_block(document)
    expected = np.maximum(jobs.X @ jobs.W1 + jobs.B1, 0) @ jobs.W2
    np.testing.assert_allclose(net(wb.nd.array(jobs.X)).asnumpy(), expected, atol=1e-5)
    again = wb.jobs.job(net, document["input"], document["target"], **document["config"])
    jobs.assert_trained(trained(again), "cross_entropy_loss")
    data = wb.datasets.load((jobs.X, jobs.T.argmax(axis=1)), val=0)
    run = wb.Run(net, data, lr=0.05, epochs=20)
    np.testing.assert_allclose(run.params["0.weight"], jobs.W1.T, rtol=1e-6)
    assert run.fit(progress=False).history[-1]["train_loss"] < run.history[0]["train_loss"]


def test_blocks_are_written_in_both_revisions():
    net = gluon.nn.Sequential()
    net.add(
        gluon.nn.Dense(4, "relu", in_units=3),
        wb.jobs.Dropout(0.5),
        wb.jobs.Softmax(),
        wb.jobs.Log(),
    )
    net.initialize()
    earlier = wb.jobs.job(net, lr=0.5)
    assert (set(earlier), earlier["config"]) == ({"Model", "config"}, {"lr": 0.5})
    layers = earlier["Model"]["config"]
    assert [x["class_name"] for x in layers] == ["Linear", "ReLU", "Dropout", "Softmax", "Log"]
    weights = layers[0]["config"]["weights"]
    assert (weights["shape"], weights["strides"], weights["size"]) == ([3, 4], [4, 1], 12)
    assert (wb.jobs.to_array(weights) == net[0].weight.data().asnumpy().T).all()
    later = wb.jobs.job(net, "a", "b", lr=1, iters=2)["config"]
    assert later == {"lr": 1, "criterion": "mseloss", "iters": 2}
    net.add(gluon.nn.Dropout(0.5))
    with pytest.raises(ValueError, match="A job cannot hold Dropout"):
        wb.jobs.job(net, lr=1)


def test_a_diverging_job_stores_nothing():
    document = jobs.document(lr=1e30)
    del document["Model"]["config"][-1], document["Model"]["config"][1]
    with pytest.raises(wb.RunError, match="diverged"):
        trained(document)
    assert wb.jobs.registry() == {}


FIRST = "Model", "config", 0, "config"


@pytest.mark.filterwarnings("ignore:.*malformed")
@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        (["Model"], None, "it has no 'Model'"),
        (["Model", "class_name"], "Graph", "class_name='Graph' is not supported"),
        (["Model", "config"], [], "nothing to train"),
        (["Model", "config", 1, "class_name"], "Tanh", "layer 2: class_name='Tanh' is not"),
        (["Model", "config", 1], 5, "layer 2: it is 5"),
        (["Model", "config", 3], {"class_name": "Softmax", "config": {"dim": 2}}, "its dim is 2"),
        (["Model", "config", 2], jobs.linear(jobs.W1), "layer 3: it takes 3 inputs"),
        (["Model", "config", 2], jobs.linear(np.eye(4)), "its target has shape (6, 2)"),
        ([*FIRST, "weights", "shape"], [4, 3], "weights: its shape is (4, 3)"),
        ([*FIRST, "weights", "data"], [1], "it has 1 values"),
        ([*FIRST, "bias", "data", 2], "1", "bias: data[2] is '1'"),
        ([*FIRST, "bias", "data", 2], 1e39, "no finite float32"),
        (["config", "criterion"], "hinge", "criterion='hinge' is not supported"),
        (["config", "iters"], -1, "iters must be at least 0"),
        (["config", "iters"], None, "config: it has no 'iters'"),
        (["config", "lr"], "fast", "lr must be a finite number"),
        (["input"], None, "it has no 'input'"),
        (["input"], "nonsense", "its input: 'nonsense' is no hash"),
    ],
)
def test_a_malformed_job_is_refused_with_the_place(place, value, words):
    document = part = jobs.document()
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    with pytest.raises(ValueError, match=re.escape(words)):
        trained(document)


def test_putting_a_malformed_job_warns():
    with pytest.warns(UserWarning, match="malformed.*no 'config'"):
        wb.jobs.put({"Model": jobs.document()["Model"]})

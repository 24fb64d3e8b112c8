"""Modules, stores and symbolic cells, from the same starting values in both libraries."""

import numpy as np

from golden.scripts import random

X, Y = random(0, 22, 2, 5, 5), np.arange(22, dtype=np.float32) % 3
MOMENTUM = {"learning_rate": 0.1, "momentum": 0.9, "wd": 0.01}


def network(mx):
    net = mx.sym.Variable("data")
    net = mx.sym.Convolution(net, num_filter=3, kernel=(3, 3), no_bias=True, name="conv")
    net = mx.sym.Activation(mx.sym.BatchNorm(net, fix_gamma=False, name="bn"), act_type="tanh")
    weight = mx.sym.Variable("fc_weight", lr_mult=0.5, wd_mult=2)
    net = mx.sym.FullyConnected(net, weight, num_hidden=3, name="fc")
    return mx.sym.SoftmaxOutput(net, name="softmax")


def starting(mx, symbol, **inputs):
    shapes = zip(symbol.list_arguments(), symbol.infer_shape(**inputs)[0], strict=True)
    return {
        name: mx.nd.array(0.4 * random(seed, *shape))
        for seed, (name, shape) in enumerate(sorted(shapes))
        if name not in inputs and "label" not in name and "begin_state" not in name
    }


def plain(*dicts):
    return {name: array.asnumpy() for arrays in dicts for name, array in arrays.items()}


def fitted(mx, optimizer, settings, **options):
    """The last batch is padded."""
    batches, seen = mx.io.NDArrayIter(X, Y, 5), []
    module = mx.mod.Module(network(mx), **options)
    module.fit(
        batches,
        mx.io.NDArrayIter(X[:7], Y[:7], 7),
        ["acc", "ce"],
        batch_end_callback=lambda p: seen.append([p.epoch, p.nbatch, *p.eval_metric.get()[1]]),
        eval_end_callback=lambda p: seen.append([p.epoch, p.nbatch, *p.eval_metric.get()[1]]),
        optimizer=optimizer,
        optimizer_params=settings,
        arg_params=starting(mx, module.symbol, data=X.shape),
        num_epoch=2,
    )
    return plain(*module.get_params()) | {
        "seen": np.array(seen),
        "score": np.array([value for _, value in module.score(batches, "ce")]),
        "predictions": module.predict(batches).asnumpy(),
    }


def fit_with_a_schedule(mx):
    schedule = mx.lr_scheduler.FactorScheduler(3, 0.5)
    return fitted(mx, "sgd", MOMENTUM | {"lr_scheduler": schedule})


def fit_with_fixed_parameters(mx):
    return fitted(mx, "adam", {"learning_rate": 0.02}, fixed_param_names=["bn_beta"])


def fit_on_two_devices(mx):
    return fitted(mx, "sgd", MOMENTUM, context=[mx.cpu(0), mx.cpu(1)], work_load_list=[1, 2])


def by_hand_with_input_gradients(mx):
    """The second batch has another size, and its gradients are added to the first's."""
    scores = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=3, name="fc")
    module = mx.mod.Module(mx.sym.tanh(scores), label_names=None)
    module.bind([("data", (4, 2, 5, 5))], inputs_need_grad=True, grad_req={"fc_weight": "add"})
    module.init_params(arg_params=starting(mx, scores, data=X.shape))
    module.init_optimizer(optimizer_params=MOMENTUM)
    for rows in (4, 2):
        module.forward(mx.io.DataBatch([mx.nd.array(0.2 * X[:rows])]))
        module.backward([mx.nd.array(random(rows, rows, 3))])
    module.update()
    return plain(module.get_params()[0], {"inputs": module.get_input_grads()[0]})


def feed_forward(mx):
    """Its epochs are shorter than the data."""
    net, numbers = network(mx), []
    start = starting(mx, net, data=X.shape)
    model = mx.model.FeedForward(net, num_epoch=3, epoch_size=3, arg_params=start, **MOMENTUM)
    batches = mx.io.NDArrayIter(X[:20], Y[:20], 5)
    model.fit(batches, batch_end_callback=lambda param: numbers.append(param.nbatch))
    found = {"predictions": model.predict(X), "score": np.array([model.score(batches, "ce")])}
    return plain(model.arg_params, model.aux_params) | found | {"numbers": np.array(numbers)}


def sequential_with_a_python_loss(mx):
    first = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=4, name="one")
    second = mx.sym.FullyConnected(mx.sym.tanh(mx.sym.Variable("data")), num_hidden=1, name="two")
    loss = mx.mod.PythonLossModule(grad_func=lambda scores, y: scores - y.reshape((-1, 1)))
    row = mx.mod.SequentialModule().add(mx.mod.Module(first, label_names=None))
    row.add(mx.mod.Module(second, label_names=None), auto_wiring=True)
    row.add(loss, take_labels=True, auto_wiring=True)
    start = starting(mx, first, data=X.shape) | starting(mx, second, data=(1, 4))
    batches = mx.io.NDArrayIter(X, Y, 11)
    row.fit(batches, None, "mse", optimizer_params=MOMENTUM, arg_params=start, num_epoch=2)
    return plain(row.get_params()[0])


def buckets(mx):
    cell = mx.rnn.LSTMCell(3)

    def sym_gen(length):
        words = mx.sym.Embedding(mx.sym.Variable("data"), input_dim=5, output_dim=2)
        outputs, _ = cell.unroll(length, words, merge_outputs=True)
        scores = mx.sym.FullyConnected(outputs.reshape((-1, 3)), num_hidden=5)
        label = mx.sym.Variable("softmax_label").reshape((-1,))
        return mx.sym.SoftmaxOutput(scores, label, name="softmax"), ["data"], ["softmax_label"]

    class InOrder(mx.rnn.BucketSentenceIter):
        def __iter__(self):
            self.reset()
            return iter(sorted(iter(self.next, None), key=lambda batch: batch.bucket_key))

    text = [list("ab"), list("b"), list("cabd"), list("dca")]
    sentences, _ = mx.rnn.encode_sentences(text, invalid_label=0, start_label=0)
    batches = InOrder(sentences, 2, buckets=[2, 4], invalid_label=0)
    module = mx.mod.BucketingModule(sym_gen, batches.default_bucket_key)
    module.bind(batches.provide_data, batches.provide_label)
    module.init_params(arg_params=starting(mx, module.symbol, data=(2, 4), softmax_label=(2, 4)))
    perplexity = mx.metric.Perplexity(0)
    module.fit(batches, None, perplexity, optimizer_params=MOMENTUM, num_epoch=3)
    return plain(module.get_params()[0]) | {"perplexity": np.array([perplexity.get()[1]])}


def unrolled(mx, cell, shape=(2, 3, 4), layout="NTC"):
    outputs, states = cell.unroll(3, mx.sym.Variable("data"), layout=layout, merge_outputs=True)
    last = [s for state in states for s in (state if isinstance(state, list) else [state])]
    graph = mx.sym.Group([outputs, *last])
    arrays = starting(mx, graph, data=shape)
    executor = graph.bind(mx.cpu(), arrays | {"data": mx.nd.array(random(1, *shape))})
    found = {f"output{i}": output for i, output in enumerate(executor.forward())}
    return plain(found, cell.unpack_weights(arrays))


def cells(mx):
    rnn, stack = mx.rnn, mx.rnn.SequentialRNNCell()
    stack.add(rnn.BidirectionalCell(rnn.LSTMCell(2), rnn.GRUCell(2)))
    stack.add(rnn.DropoutCell(0.5))
    stack.add(rnn.ResidualCell(rnn.ZoneoutCell(rnn.RNNCell(4, "relu"), 0.3, 0.3)))
    found = {"stack": unrolled(mx, stack), "time first": unrolled(mx, stack, (3, 2, 4), "TNC")}
    for mode in ("lstm", "gru"):
        fused = rnn.FusedRNNCell(2, 2, mode, bidirectional=True, get_next_state=True)
        found[mode] = unrolled(mx, fused)
    for kind in (rnn.ConvRNNCell, rnn.ConvLSTMCell, rnn.ConvGRUCell):
        cell = kind((1, 2, 4, 4), 2, h2h_dilate=(2, 1), i2h_stride=(2, 1))
        found[kind.__name__] = unrolled(mx, cell, (1, 3, 2, 4, 4))
    return {f"{case}/{name}": a for case, arrays in found.items() for name, a in arrays.items()}


def store(mx):
    kv, found = mx.kv.create("local"), {name: mx.nd.zeros((2, 3)) for name in ("sum", "updated")}
    parts = [mx.nd.array(random(i, 2, 3), mx.cpu(i)) for i in range(2)]
    kv.init([3, 4], [mx.nd.ones((2, 3))] * 2)
    kv.pushpull(3, parts, out=found["sum"])
    kv.set_optimizer(mx.optimizer.create("sgd", **MOMENTUM))
    for _ in range(2):
        kv.push([4], [parts])
    kv.pull(4, out=found["updated"])
    return plain(found)


SCRIPTS = [
    fit_with_a_schedule,
    fit_with_fixed_parameters,
    fit_on_two_devices,
    by_hand_with_input_gradients,
    feed_forward,
    sequential_with_a_python_loss,
    buckets,
    cells,
    store,
]

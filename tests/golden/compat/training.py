"""Further metrics, initializers, optimizers and iterators."""

import numpy as np

from golden import optimizers

_EXTRAS = {"wd": 0.1, "rescale_grad": 0.5, "clip_gradient": 0.8, "learning_rate": 0.05}
_OPTIMIZERS = [
    ("adamax", {"beta1": 0.8}),
    ("nadam", {}),
    ("nadam", {"beta1": 0.99, "schedule_decay": 0.5}),
    ("ftml", {"beta2": 0.9}),
    ("ftrl", {"lamda1": 0.6, "beta": 0.5}),
    ("signum", {"wd_lh": 0.1}),
    ("signum", {"momentum": 0}),
    ("dcasgd", {"lamda": 2}),
    ("lamb", {}),
    ("lamb", {"bias_correction": False, "upper_bound": 3}),
    ("lamb", {"lower_bound": 5}),
    ("lars", {"momentum": 0.9, "eta": 0.5, "eps": 0.1}),
]
_CLASS_METRICS = [
    *((name, {}) for name in ("acc", "ce", "nll_loss", "pcc", "loss", "f1", "mcc")),
    ("f1", {"average": "micro"}),
    ("mcc", {"average": "micro"}),
    ("perplexity", {"ignore_label": 0}),
]


def further_optimizers(mx):
    return {
        f"{name} {own} {bool(extras)}": optimizers.results(mx, (name, own | extras, None))[
            "weights"
        ][::4]
        for name, own in _OPTIMIZERS
        for extras in ({}, _EXTRAS)
    }


def _trained(mx, optimizer, index=0, dtype="float32"):
    update, weight = (
        mx.optimizer.get_updater(optimizer),
        mx.nd.array(optimizers.start(), dtype=dtype),
    )
    for step in range(10):
        update(
            index, mx.nd.array(optimizers.gradient(optimizers.start(), step), dtype=dtype), weight
        )
    return weight.asnumpy()


def optimizer_settings(mx):
    create, weight = mx.optimizer.create, mx.sym.Variable("w", lr_mult=3, wd_mult=0.5)
    parameter = mx.gluon.Parameter("p", lr_mult=0.5, wd_mult=4)
    schedule = mx.lr_scheduler.FactorScheduler(3, 0.5, base_lr=1)
    found = {
        "sym": _trained(mx, create("sgd", wd=1, sym=2 * weight, param_idx2name={0: "w"})),
        "param_dict": _trained(mx, create("adam", wd=1, param_dict={0: parameter})),
        "lars": _trained(mx, create("lars", momentum=0.9, eta=0.1, lr_scheduler=schedule)),
    }
    for name in ("sgd", "adam", "lamb"):  # most of these steps are too small for float16
        optimizer = create(name, learning_rate=3e-4, multi_precision=True)
        found[f"float16 {name}"] = _trained(mx, optimizer, dtype="float16").astype(np.float32)
    return found


def update_functions(mx):
    found, common = {}, {"lr": 0.1, "wd": 0.2, "rescale_grad": 2, "clip_gradient": 1.5}
    for name, states, own in [
        ("sgd_update", 0, {}),
        ("sgd_mom_update", 1, {"momentum": 0.7}),
        ("adam_update", 2, {"beta2": 0.9}),
        ("rmsprop_update", 1, {"clip_weights": 1}),
    ]:
        values = np.random.RandomState(0).uniform(0.1, 2, (2 + states, 6))
        weight, *others = arrays = [mx.nd.array(row) for row in values]
        fresh = getattr(mx.nd, name)(weight, *others, **common, **own)
        getattr(mx.nd, name)(weight, *others, lr=0.3, out=weight)
        found[name] = np.stack([array.asnumpy() for array in (fresh, *arrays)])
    return found


def _local_and_global(mx, metric, batches):
    for number, arrays in enumerate(batches):
        if number in (1, 3):
            metric.reset_local()
        metric.update(*([mx.nd.array(array)] for array in arrays))
    return np.array([metric.get()[1], metric.get_global()[1]], np.float64)


def further_metrics(mx):
    random, create = np.random.RandomState(0), mx.metric.create
    two, four = (
        [(random.randint(k, size=n), random.dirichlet(np.ones(k), n)) for n in range(9, 14)]
        for k in (2, 4)
    )
    numbers = [random.normal(size=(2, n, 2)).cumsum(axis=0) for n in range(5, 10)]
    found = {
        f"{n} {own}": _local_and_global(mx, create(n, **own), two) for n, own in _CLASS_METRICS
    }
    found |= {f"four {n}": _local_and_global(mx, create(n), four) for n in ("pcc", "ce")}
    found |= {n: _local_and_global(mx, create(n), numbers) for n in ("pearsonr", "rmse", "mae")}
    # MXNet's pooled correlation never forgets, so only what `get` gives without a reset agrees.
    pooled = _local_and_global(mx, create("pearsonr", average="micro"), numbers[:1])
    custom = create([lambda y, p: abs(y - p).max(), mx.metric.np(lambda y, p: (p.sum(), p.size))])
    return found | {"pooled": pooled[:1], "custom": _local_and_global(mx, custom, numbers)}


def further_initializers(mx):
    init = mx.init

    @init.register
    class Counting(init.Initializer):
        def _init_weight(self, name, arr):
            arr[:] = (
                len(name) + ord(name[1]) + ord(name[-8]) + np.arange(arr.size).reshape(arr.shape)
            )

        def _init_bias(self, name, arr):
            arr[:] = -1

    def filled(initializer, name, shape, **attrs):
        initializer(init.InitDesc(name, attrs), array := mx.nd.full(shape, 7))
        return array.asnumpy()

    mixed = init.Mixed(["a.*weight", ".*"], [init.One(), Counting()])
    loaded = init.Load({"arg:a_weight": mx.nd.arange(3)}, mixed)
    names = "a_weight", "ab_weight", "b_weight", "b_bias", "b_gamma", "b_beta"
    square = filled(init.Orthogonal(2, "normal"), "weight", (3, 2, 2)).reshape(3, 4)
    found = {name: filled(loaded, name, (3,)) for name in names} | {
        "lstm": filled(Counting(), "bias", (8,), __init__=init.LSTMBias(3).dumps()),
        "array": filled(Counting(), "x", (2,), __init__=init.Constant(mx.nd.array([1, 2])).dumps()),
        "orthogonal": np.linalg.svd(square, compute_uv=False),
        "msra": np.array(init.MSRAPrelu(slope=0.5).magnitude),
    }
    for mode, size in (("lstm", 240), ("gru", 180), ("rnn_tanh", 60)):
        fused = init.FusedRNN(None, 2, 2, mode, bidirectional=True, forget_bias=5)
        found[mode] = filled(Counting(), "parameters", (size,), __init__=fused.dumps())
    return found


def wrapped_iterators(mx):
    def rows(offset=0, **options):
        x = offset + np.arange(5.0)
        return mx.io.NDArrayIter(x[:, None], -x, 2, **options)

    def two_epochs(iterator):
        found = []
        for _ in range(2):
            for batch in iterator:
                found.append(
                    [
                        batch.pad,
                        *np.concatenate([a.asnumpy().ravel() for a in (*batch.data, *batch.label)]),
                    ]
                )
            iterator.reset()
        return np.array(found)

    renamed = [{"data": name} for name in "ab"]
    return {
        "resized": two_epochs(mx.io.ResizeIter(rows(), 4)),
        "going on": two_epochs(mx.io.ResizeIter(rows(), 2, reset_internal=False)),
        "prefetched": two_epochs(mx.io.PrefetchingIter([rows(), rows(10)], renamed)),
    }


SCRIPTS = [
    further_optimizers,
    optimizer_settings,
    update_functions,
    further_metrics,
    further_initializers,
    wrapped_iterators,
]

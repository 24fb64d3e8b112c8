"""Twenty steps of every optimizer and schedule that MXNet has, and of those from PyTorch."""

import numpy as np

STEPS = 20
_EXTRAS = {"wd": 0.1, "rescale_grad": 0.5, "clip_gradient": 0.8}
_WARM = {"warmup_steps": 5, "warmup_begin_lr": 0.02}

_OPTIMIZERS = [
    ("sgd", {}),
    ("sgd", {"momentum": 0.9}),
    ("ccsgd", {"momentum": 0.8}),
    ("nag", {}),
    ("nag", {"momentum": 0.9}),
    ("adam", {}),
    ("adam", {"beta1": 0.7, "beta2": 0.9, "epsilon": 0.01}),
    ("rmsprop", {}),
    ("rmsprop", {"gamma1": 0.8, "epsilon": 0.01, "clip_weights": 0.9}),
    ("rmsprop", {"centered": True, "gamma2": 0.7}),
    ("adagrad", {}),
    ("adagrad", {"eps": 0.01}),
    ("adadelta", {}),
    ("adadelta", {"rho": 0.7, "epsilon": 0.01}),
]
_SCHEDULES = [
    ("FactorScheduler", {"step": 4, "factor": 0.5, "stop_factor_lr": 0.01}),
    ("MultiFactorScheduler", {"step": [3, 9, 10], "factor": 0.6}),
    ("PolyScheduler", {"max_update": 15, "pwr": 3, "final_lr": 0.01}),
    ("CosineScheduler", {"max_update": 15, "final_lr": 0.01}),
]
CASES = [
    *(
        (name, own | extras, None)
        for name, own in _OPTIMIZERS
        for extras in ({}, _EXTRAS | {"learning_rate": 0.05})
    ),
    *(
        (optimizer, {"learning_rate": rate}, (schedule, own | warmup | {"base_lr": 0.1}))
        for schedule, own in _SCHEDULES
        for optimizer, rate, warmup in [
            ("sgd", 0.1, {}),
            ("adam", 0.1, _WARM),
            ("sgd", 0.2, _WARM | {"warmup_mode": "constant"}),
            ("sgd", 0.2, _WARM),
        ]
    ),
]
# The optimizer, its settings, and those of any one-cycle schedule.
PYTORCH_CASES = [
    ("AdamW", {}, None),
    ("AdamW", {"learning_rate": 0.1, "wd": 0.3, "beta1": 0.7, "beta2": 0.9, "epsilon": 0.01}, None),
    ("AdamW", {"learning_rate": 0.1}, {}),
    (
        "AdamW",
        {"learning_rate": 0.1},
        {"pct_start": 0.42, "anneal_strategy": "linear", "max_momentum": 0.9},
    ),
    (
        "SGD",
        {"learning_rate": 0.1},
        {"cycle_momentum": False, "div_factor": 5, "final_div_factor": 10},
    ),
]


def start():
    return np.random.RandomState(0).normal(size=6)


def gradient(weight, step):
    """It depends on the weight, so that a slip in one step shows in all later ones."""
    return 2 * np.sin(weight) + np.random.RandomState(step).normal(size=6)


def results(mx, case):
    """Three weights: a plain one, one with multipliers, and one that is named as a bias."""
    name, settings, schedule = case
    if schedule:
        settings = settings | {"lr_scheduler": getattr(mx.lr_scheduler, schedule[0])(**schedule[1])}
    names = {0: "a_weight", 1: "b_gamma", 2: "a_bias"}
    optimizer = mx.optimizer.create(name, param_idx2name=names, **settings)
    optimizer.set_lr_mult({"b_gamma": 0.5})
    optimizer.set_wd_mult({"b_gamma": 2.0})
    update, weights = mx.optimizer.get_updater(optimizer), [mx.nd.array(start()) for _ in names]
    path, rates = [], []
    for step in range(STEPS):
        for index, weight in enumerate(weights):
            update(index, mx.nd.array(gradient(weight.asnumpy(), step)), weight)
        path.append([weight.asnumpy() for weight in weights])
        rates.append(optimizer.learning_rate)
    return {"weights": np.array(path), "rates": np.array(rates)}

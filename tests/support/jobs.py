"""A small job as OpenMined writes one, and its training worked out by hand in float64."""

import numpy as np

import workbench as wb

_generator = np.random.default_rng(0)
X, T = _generator.normal(size=(6, 3)).round(3), np.eye(2)[[0, 1, 1, 0, 1, 0]]
W1, B1, W2 = (_generator.normal(size=shape).round(3) for shape in ((3, 4), (1, 4), (4, 2)))

ENDINGS = {
    "mseloss": ["Sigmoid"],
    "categorical_crossentropy": ["Softmax"],
    "cross_entropy_loss": [],
    "nll_loss": ["Softmax", "Log"],
    None: ["Sigmoid"],
}


def tensor(array):
    return {"data": array.ravel().tolist(), "shape": list(array.shape), "strides": [7], "size": 7}


def linear(weights, bias=None):
    sizes = dict(zip(("input", "output"), weights.shape, strict=True))
    arrays = {"weights": tensor(weights), "bias": None if bias is None else tensor(bias)}
    return {"class_name": "Linear", "config": {"name": "dense", "use_bias": False} | sizes | arrays}


def document(criterion="mseloss", store=None, put=None, lr=20, iters=5):
    """Without a criterion, it is of the earlier revision."""
    put = put or (lambda content: wb.jobs.put(content, store=store))
    ending = [{"class_name": name, "config": {"dim": 1}} for name in ENDINGS[criterion]]
    layers = [linear(W1, B1), {"class_name": "ReLU", "config": {}}, linear(W2), *ending]
    config = {"lr": lr} | ({"criterion": criterion, "iters": iters} if criterion else {})
    model = {"class_name": "Sequential", "config": layers}
    return {"input": put(tensor(X)), "target": put(tensor(T)), "Model": model, "config": config}


def by_hand(criterion, lr=20, iters=5):
    w1, b1, w2 = W1, B1, W2
    steps, rate = (iters, lr / 100) if criterion else (10, 1)
    for _ in range(steps):
        hidden = np.maximum(X @ w1 + b1, 0)
        z = hidden @ w2
        if ENDINGS[criterion] == ["Sigmoid"]:
            y = 1 / (1 + np.exp(-z))
            d_z = 2 * (y - T) * y * (1 - y) / (T.size if criterion else 1)
        else:  # all three come to the softmax's cross-entropy
            d_z = np.exp(z) / np.exp(z).sum(axis=1, keepdims=True) - T
        d_hidden = d_z @ w2.T * (hidden > 0)
        w1, b1 = w1 - rate * X.T @ d_hidden, b1 - rate * d_hidden.sum(axis=0)
        w2 = w2 - rate * hidden.T @ d_z
    return w1, b1, w2


def assert_trained(result, criterion):
    first, _, second = (layer["config"] for layer in result["Model"]["config"][:3])
    found = first["weights"], first["bias"], second["weights"]
    for written, expected, start in zip(found, by_hand(criterion), (W1, B1, W2), strict=True):
        assert abs(expected - start).max() > 1e-3
        actual = np.reshape(written["data"], written["shape"])
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)
    assert second["bias"] is None

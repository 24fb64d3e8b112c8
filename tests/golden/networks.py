"""One pass of each reference network, from seeded weights, on a batch of two."""

import zlib

import numpy as np

# Each one's input shape and number of classes.
NETWORKS = {
    "mlp": ((784,), 10),
    "lenet": ((1, 28, 28), 10),
    "alexnet": ((3, 256, 256), 2),
    "googlenet": ((3, 256, 256), 102),
    "inception-bn": ((3, 224, 224), 10),
}
_SAMPLED = 4


def from_zoo(wb, name):
    settings = {"dropout": 0} if name == "alexnet" else {}
    return getattr(wb.zoo, name.replace("-", "_"))(NETWORKS[name][1], **settings)


def seeded(name, shape):
    """Values that depend only on the name, and keep signals of like size in every layer."""
    if "label" in name:
        return np.array([1.0, 0.0])
    normal = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    if name in ("data", "X"):
        return normal
    if name.endswith(("gamma", "mvar")):
        return 1 + 0.1 * abs(normal)
    return normal * (0.1 if len(shape) == 1 else np.sqrt(1.5 / np.prod(shape[1:])))


def digest(gradient):
    """The norm, the largest size, and a few entries."""
    entries = np.random.RandomState(0).randint(0, gradient.size, _SAMPLED)
    return np.array([np.linalg.norm(gradient), abs(gradient).max(), *gradient.ravel()[entries]])


def results(mx, symbol, network, dtype):
    """In float32 the outputs; in float64 a digest of each gradient, in the arguments' order."""
    names = symbol.list_arguments()
    shapes, _, statistic_shapes = symbol.infer_shape(**{names[0]: (2, *NETWORKS[network][0])})
    arguments, statistics = (
        {
            name: mx.nd.array(seeded(name, shape), dtype=dtype)
            for name, shape in zip(*pair, strict=True)
        }
        for pair in ((names, shapes), (symbol.list_auxiliary_states(), statistic_shapes))
    )
    learned = names[1:-1] if dtype == np.float64 else []
    gradients = {name: mx.nd.zeros(arguments[name].shape, dtype=dtype) for name in learned}
    requests = {name: "write" if name in learned else "null" for name in names}
    executor = symbol.bind(mx.cpu(), arguments, gradients, requests, statistics)
    if not learned:
        passes = {"predicting": False, "training": True}
        return {key: executor.forward(is_train)[0].asnumpy() for key, is_train in passes.items()}
    executor.forward(is_train=True)
    executor.backward()
    digests = [digest(gradients[name].asnumpy()) for name in learned]
    return {"names": np.array(learned), "gradients": np.array(digests)}

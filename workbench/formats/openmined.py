"""OpenMined's tensor, job and experiment documents. docs/sweeps.md has their layout."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.base.settings import Setting, check_range
from workbench.formats.damage import blaming
from workbench.formats.documents import Document, member

CRITERIA = "mseloss", "categorical_crossentropy", "cross_entropy_loss", "nll_loss"

_SETTINGS: dict[str, dict[str, type]] = {
    "Linear": {"input": int, "output": int},
    "ReLU": {},
    "Sigmoid": {},
    "Log": {},
    "Softmax": {"dim": int},
    "Dropout": {"rate": float},
}


@dataclass(frozen=True)
class Layer:
    """Only Linear has `arrays`: "weights" as (input, output), and perhaps "bias" as (1, output)."""

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """The earlier revision has no `criterion` and no `iters`, and may name no tensors."""

    layers: list[Layer]
    input: str | None
    target: str | None
    lr: float
    criterion: str | None
    iters: int | None


def read_tensor(document: Any) -> np.ndarray:
    data = member(document, "data", list)
    shape = Setting("shape", tuple).parse(member(document, "shape", list))
    check_range("each side of its shape", min(shape, default=1), at_least=1)
    if len(data) != math.prod(shape):
        raise ValueError(f"it has {len(data):,} values, but its shape is {shape}")
    largest = float(np.finfo(np.float32).max) * (1 + 2**-25)  # more would round to infinity
    for position, value in enumerate(data):
        if type(value) not in (int, float) or not abs(value) <= largest:
            raise ValueError(f"data[{position}] is {value!r:.40}, which is no finite float32")
    return np.array(data, np.float32).reshape(shape)


def write_tensor(array: np.ndarray) -> Document:
    values = np.asarray(array, np.float32)
    document = {
        "data": values.ravel().astype(str).astype(float).tolist(),  # the fewest digits that tell
        "shape": list(values.shape),
        "strides": [math.prod(values.shape[axis + 1 :]) for axis in range(values.ndim)],
        "size": values.size,
    }
    read_tensor(document)
    return document


def read_job(document: Document) -> Job:
    layers, config = read_model(member(document, "Model", dict)), member(document, "config", dict)
    with blaming("config"):
        lr, criterion, iters = member(config, "lr", float), None, None
        if config.get("criterion") is not None or config.get("iters") is not None:
            named = CRITERIA[0] if config.get("criterion") is None else config["criterion"]
            criterion = Setting("criterion", str, choices=CRITERIA).parse(named)
            check_range("iters", iters := member(config, "iters", int), at_least=0)
    input, target = (
        member(document, key, str) if iters is not None or document.get(key) is not None else None
        for key in ("input", "target")
    )
    return Job(layers, input, target, lr, criterion, iters)


def write_job(job: Job) -> Document:
    layers = [{"class_name": x.kind, "config": x.settings | _tensors(x)} for x in job.layers]
    config = {"lr": job.lr, "criterion": job.criterion, "iters": job.iters}
    return _given({"input": job.input, "target": job.target}) | {
        "Model": {"class_name": "Sequential", "config": layers},
        "config": _given(config),
    }


def with_arrays(document: Document, layers: Sequence[Layer]) -> Document:
    """A copy of a job with other weights. Whatever else its writer put there stays."""
    result = copy.deepcopy(document)
    for written, layer in zip(result["Model"]["config"], layers, strict=True):
        if layer.arrays:
            written["config"] |= _tensors(layer)
    return result


def read_model(model: Document) -> list[Layer]:
    with blaming("Model"):
        Setting("class_name", str, choices=("Sequential",)).parse(member(model, "class_name", str))
        layers = []
        for number, layer in enumerate(member(model, "config", list), 1):
            with blaming(f"layer {number}"):
                layers.append(_read_layer(layer))
        return layers


def read_experiment(document: Document) -> list[str]:
    return [Setting("each of jobs", str).parse(job) for job in member(document, "jobs", list)]


def _read_layer(layer: Any) -> Layer:
    kind = Setting("class_name", str, choices=tuple(_SETTINGS)).parse(
        member(layer, "class_name", str)
    )
    config = member(layer, "config", dict) if _SETTINGS[kind] else {}
    settings: dict[str, Any] = {key: member(config, key, of) for key, of in _SETTINGS[kind].items()}
    check_range("rate", settings.get("rate"), at_least=0, below=1)
    if kind != "Linear":
        return Layer(kind, settings)
    inputs, outputs = settings["input"], settings["output"]
    arrays = {"weights": _read_array(config, "weights", (inputs, outputs))}
    if config.get("bias") is not None:
        arrays["bias"] = _read_array(config, "bias", (1, outputs))
    return Layer(kind, settings, arrays)


def _read_array(config: Document, key: str, shape: tuple[int, int]) -> np.ndarray:
    tensor = member(config, key, dict)
    with blaming(key):
        array = read_tensor(tensor)
        if array.shape not in (shape, (math.prod(shape),)):
            raise ValueError(f"its shape is {array.shape}, but input and output need {shape}")
    return array.reshape(shape)


def _tensors(layer: Layer) -> Document:
    tensors = {name: write_tensor(array) for name, array in layer.arrays.items()}
    return {"bias": None} | tensors if tensors else {}


def _given(values: Document) -> Document:
    return {key: value for key, value in values.items() if value is not None}

"""Making documents, storing them, and reading them back."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from workbench.base.files import PathLike
from workbench.base.notes import warn
from workbench.formats import documents, openmined
from workbench.formats.damage import blaming
from workbench.formats.documents import Document
from workbench.gluon import nn
from workbench.jobs.layers import as_block, layers_of
from workbench.jobs.opening import Place, open_store

_READERS = {
    "Model": openmined.read_job,
    "jobs": openmined.read_experiment,
    "data": openmined.read_tensor,
}


def put(document: Mapping[str, Any] | PathLike, *, store: Place = None) -> str:
    """Store a document, and return its hash. It warns of one that is malformed.

    Args:
        document: A job, a tensor or an experiment. A JSON file is stored byte for byte.
        store: A folder, the address of a Kubo node, or what `open_store` returns. By default it is
            ./job-store.
    """
    if isinstance(document, str | os.PathLike):
        name, content = str(document), Path(document).expanduser().read_bytes()
    elif isinstance(document, Mapping):
        name, content = "The document", documents.encode(dict(document))
    else:
        raise TypeError(
            f"put takes a dict or a file's path, not {type(document).__name__}. "
            "`tensor` and `job` make such dicts, and `publish` stores a run"
        )
    with blaming(name):
        stored = documents.decode(content)
    try:
        for key in _READERS.keys() & stored.keys():
            _READERS[key](stored)
    except ValueError as error:
        warn(f"{name} is malformed, and will not run: {error}")
    return open_store(store).write(content)


def get(hash: str, *, store: Place = None) -> Document:
    """Read a document, and check its content against its hash.

    Args:
        hash: What `put` or `run` returned.
        store: A folder, the address of a Kubo node, or what `open_store` returns. By default it is
            ./job-store.
    """
    if not isinstance(hash, str):
        raise TypeError(f"A hash is text, not {type(hash).__name__}; `put` gives one")
    content = open_store(store).read(hash)
    with blaming(hash):
        return documents.decode(content)


def tensor(array: Any) -> Document:
    """The document of an array, as float32."""
    with blaming("The tensor"), np.errstate(over="ignore"):
        return openmined.write_tensor(np.asarray(array))


def job(
    model: nn.Block,
    input: str | None = None,
    target: str | None = None,
    *,
    lr: float,
    criterion: str | None = None,
    iters: int | None = None,
) -> Document:
    """The document of a job. Without `criterion` and `iters`, it is of the earlier revision.

    Args:
        model: A Sequential block, from whose values the job starts.
        input: The hash of the tensor of samples.
        target: The hash of the tensor of their targets.
        lr: The learning rate, in hundredths.
        criterion: The name of the loss, such as "mseloss".
        iters: The number of steps, each on all samples.
    """
    layers = list(layers_of(model))
    document = openmined.write_job(openmined.Job(layers, input, target, lr, criterion, iters))
    with blaming("The job"):  # reading checks it, and fills in the usual criterion
        return openmined.write_job(openmined.read_job(document))


def to_array(document: Mapping[str, Any]) -> np.ndarray:
    """The values of the tensor that `document` describes."""
    with blaming("The tensor"):
        return openmined.read_tensor(document)


def to_block(document: Mapping[str, Any]) -> nn.HybridSequential:
    """The model of the job that `document` describes, with its values."""
    with blaming("The job"):
        return as_block(openmined.read_model(documents.member(document, "Model", dict)))

"""From a job's hash to that of its result."""

import numpy as np

from workbench.base.settings import check_range
from workbench.formats import openmined
from workbench.formats.damage import blaming
from workbench.formats.documents import Document
from workbench.jobs.documents import get, put
from workbench.jobs.opening import Place, open_store
from workbench.jobs.results import check_name, record
from workbench.jobs.store import Store
from workbench.jobs.training import train


def run(
    hash: str,
    *,
    store: Place = None,
    name: str | None = None,
    input: str | None = None,
    target: str | None = None,
    seed: int = 0,
) -> str:
    """Train a job, store the result, and return its hash. For an experiment, that is another
    experiment, which lists its jobs' results.

    Args:
        hash: That of the job or the experiment.
        store: A folder, the address of a Kubo node, or what `open_store` returns. By default it is
            ./job-store.
        name: Under which the registry lists each result. By default it is its job's hash.
        input: The hash of a tensor that replaces the job's own input.
        target: Likewise for its target.
        seed: Decides dropout's masks.
    """
    check_range("seed", seed, at_least=0)
    check_name(name)
    store = open_store(store)
    tensors = {key: value for key, value in (("input", input), ("target", target)) if value}
    document = get(hash, store=store)
    if "jobs" not in document:
        return _run_job(hash, document | tensors, store, name, seed)
    with blaming(f"The experiment {hash}"):
        hashes = openmined.read_experiment(document)
    results = [_run_job(job, get(job, store=store) | tensors, store, name, seed) for job in hashes]
    return put(document | {"jobs": results}, store=store)


def _run_job(hash: str, document: Document, store: Store, name: str | None, seed: int) -> str:
    with blaming(f"The job {hash}"):
        job = openmined.read_job(document)
        tensors = _tensor("input", job.input, store), _tensor("target", job.target, store)
        trained = train(job, *tensors, seed)
    result = put(openmined.with_arrays(document, trained), store=store)
    record(name or hash, result, store)
    return result


def _tensor(role: str, hash: str | None, store: Store) -> np.ndarray:
    if hash is None:
        raise ValueError(f"it names no {role}, so give a tensor's hash as {role} (--{role})")
    try:
        with blaming(f"its {role}"):
            return openmined.read_tensor(get(hash, store=store))
    except FileNotFoundError as error:
        raise FileNotFoundError(f"The job's {role} is missing: {error}") from None

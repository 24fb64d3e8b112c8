"""A whole run under one hash."""

from typing import Any

from workbench.base.files import PathLike
from workbench.formats import documents
from workbench.formats.damage import blaming
from workbench.jobs.documents import get, put
from workbench.jobs.opening import Place, open_store
from workbench.jobs.results import check_name, record
from workbench.runs.run import Run
from workbench.runs.storage.bundle import files_of, unpack
from workbench.runs.storage.folder import RunFolder

FORMAT, FORMAT_VERSION = "training-workbench run", 1


def publish(run: Run | PathLike, *, store: Place = None, name: str | None = None) -> str:
    """Store a run's folder, without its data, and return one hash for it.

    Args:
        run: The run, or its folder.
        store: A folder, the address of a Kubo node, or what `open_store` returns. By default it is
            ./job-store.
        name: Under which the registry lists it. By default it is the run's.
    """
    check_name(name)
    store = open_store(store)
    folder = run._controller.folder if isinstance(run, Run) else RunFolder(run)
    files = {file: store.write(content) for file, content in files_of(folder)}
    hash = put({"format": FORMAT, "version": FORMAT_VERSION, "files": files}, store=store)
    record(name or folder.name, hash, store)
    return hash


def fetch(
    hash: str,
    dir: PathLike | None = None,
    *,
    store: Place = None,
    data: Any = None,
    model: Any = None,
) -> Run:
    """Copy a published run into a folder, and open it.

    Args:
        hash: What `publish` returned.
        dir: The folder. By default it is a fresh one under ./runs.
        store: A folder, the address of a Kubo node, or what `open_store` returns. By default it is
            ./job-store.
        data: The run's data, if it was in memory or lies elsewhere here.
        model: Its block, if the run cannot make that again.
    """
    store = open_store(store)
    document = get(hash, store=store)
    with blaming(hash):
        if document.get("format") != FORMAT:
            raise ValueError("it is no published run")
        documents.check_version(document, FORMAT_VERSION)
        files = documents.member(document, "files", dict)
        hashes = {file: documents.member(files, file, str) for file in files}
    path = unpack(hashes, lambda file: store.read(hashes[file]), dir)
    return Run.open(path, data=data, model=model)

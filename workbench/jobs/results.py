"""The registry: which results each model name has."""

import time
import uuid

from workbench.base.notes import warn
from workbench.formats import documents
from workbench.formats.damage import blaming
from workbench.jobs.opening import Place, open_store
from workbench.jobs.store import Store

FORMAT_VERSION = 1


def registry(*, store: Place = None) -> dict[str, list[str]]:
    """The hashes of each name's results and published runs, oldest first.

    Args:
        store: A folder, the address of a Kubo node, or what `open_store` returns. By default it is
            ./job-store.
    """
    store = open_store(store)
    found: dict[str, list[str]] = {}
    for entry in sorted(store._journal()):
        try:
            name, result = _read(store, entry.rpartition("-")[2])
        except (ValueError, FileNotFoundError) as error:
            warn(f"An entry of the registry is left out: {error}")
            continue
        if result not in found.setdefault(name, []):
            found[name].append(result)
    return found


def check_name(name: str | None) -> None:
    if name is not None and not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise ValueError(f"A model's name must be one line of text, not {name!r}")


def record(name: str, result: str, store: Store) -> None:
    """Each record has an entry of its own, so that no writer can overwrite another's."""
    hash = store.write(
        documents.encode({"version": FORMAT_VERSION, "name": name, "result": result})
    )
    store._note(f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}-{hash}", hash)


def _read(store: Store, hash: str) -> tuple[str, str]:
    content = store.read(hash)
    with blaming(hash):
        documents.check_version(document := documents.decode(content), FORMAT_VERSION)
        return documents.member(document, "name", str), documents.member(document, "result", str)

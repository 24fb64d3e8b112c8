"""From the name of a place to its store."""

import re

from workbench.base.files import PathLike
from workbench.base.settings import check_range
from workbench.jobs.folder_store import FolderStore
from workbench.jobs.kubo_store import KuboStore
from workbench.jobs.store import Store

DEFAULT_FOLDER = "job-store"
DEFAULT_TIMEOUT = 20.0

Place = Store | PathLike | None


def open_store(store: Place = None, *, timeout: float = DEFAULT_TIMEOUT) -> Store:
    """A place that keeps bytes by their hash, with `write(bytes)` and `read(hash)`.

    Args:
        store: A folder, or a Kubo node's RPC: "http://127.0.0.1:5001" or "/ip4/127.0.0.1/tcp/5001".
        timeout: The seconds that a node gets for each answer.
    """
    check_range("timeout", timeout, above=0)
    if isinstance(store, Store):
        return store
    if isinstance(store, str):
        if address := re.fullmatch(r"/(ip4|ip6|dns[46]?)/([^/]+)/tcp/(\d+)(/http)?", store):
            host = f"[{address[2]}]" if address[1] == "ip6" else address[2]
            store = f"http://{host}:{address[3]}"
        if re.match("https?://.", store, re.IGNORECASE):
            return KuboStore(store, timeout)
        if "://" in store or re.fullmatch(r"[\w.-]+:\d+", store):
            raise ValueError(
                f"A store is a folder, or a URL that starts with http://, not {store!r}"
            )
    return FolderStore(DEFAULT_FOLDER if store is None else store)

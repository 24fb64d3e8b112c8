"""Training jobs and runs, stored under the hash of their content.

Wherever a function takes `store`, that is a folder, the URL of a Kubo node's RPC, or what
`open_store` gives. The default is the folder ./job-store.
"""

from workbench.jobs.documents import get, job, put, tensor, to_array, to_block
from workbench.jobs.layers import Dropout, Log, Softmax
from workbench.jobs.opening import open_store
from workbench.jobs.publishing import fetch, publish
from workbench.jobs.results import registry
from workbench.jobs.worker import run

__all__ = [
    "Dropout",
    "Log",
    "Softmax",
    "fetch",
    "get",
    "job",
    "open_store",
    "publish",
    "put",
    "registry",
    "run",
    "tensor",
    "to_array",
    "to_block",
]

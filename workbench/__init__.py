"""A small training engine that speaks MXNet's idiom.

Only the names below, and those that the namespaces among them export, are public.
"""

import sys as _sys

from workbench import (
    autograd,
    datasets,
    gluon,
    init,
    io,
    jobs,
    lr_scheduler,
    metric,
    model,
    nd,
    operator,
    optimizer,
    random,
    recordio,
    sym,
    zoo,
)
from workbench.backend.devices import cpu, gpu, num_gpus
from workbench.backend.launching import compile_kernels
from workbench.base.notes import cautions
from workbench.base.registry import catalog
from workbench.graph.executor import Executor
from workbench.runs.errors import RunError
from workbench.runs.reports.comparison import Comparison
from workbench.runs.run import Run
from workbench.runs.setup.auto import suggest
from workbench.runs.setup.auto_device import auto_device
from workbench.runs.setup.summary import summary
from workbench.runs.storage.checkpoints import Checkpoint
from workbench.runs.storage.events import Event
from workbench.runs.storage.listing import list_runs
from workbench.sweeps.folder import list_sweeps
from workbench.sweeps.sweep import Sweep, sweep
from workbench.sweeps.trial import Trial
from workbench.watching.watch import Stopped, Watch, watch

__version__ = "0.2.0"

__all__ = [
    "Checkpoint",
    "Comparison",
    "Event",
    "Executor",
    "Run",
    "RunError",
    "Stopped",
    "Sweep",
    "Trial",
    "Watch",
    "auto_device",
    "autograd",
    "catalog",
    "cautions",
    "compile_kernels",
    "cpu",
    "datasets",
    "gluon",
    "gpu",
    "init",
    "io",
    "jobs",
    "list_runs",
    "list_sweeps",
    "lr_scheduler",
    "metric",
    "model",
    "nd",
    "num_gpus",
    "operator",
    "optimizer",
    "random",
    "recordio",
    "suggest",
    "summary",
    "sweep",
    "sym",
    "watch",
    "zoo",
]

# Last, since it adds to all of the above.
from workbench.compat import namespaces as _namespaces

_namespaces.make_importable(_sys.modules[__name__], __name__)

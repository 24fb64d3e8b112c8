"""Whether a run fits in memory."""

import math

import numpy as np

from workbench.graph.footprint import require_memory, working_bytes
from workbench.graph.node import variable_roles
from workbench.optim.optimizer import Optimizer
from workbench.runs.model.graph import Model
from workbench.runs.model.param_groups import trainable
from workbench.runs.state.config import Config


def largest_piece(model: Model, config: Config) -> int:
    return config.pieces(min(config.batch_size, model.data.samples_per_epoch))[0][1]


def check_memory(model: Model, config: Config, optimizer: Optimizer | None) -> int:
    """Refuse a run that would not fit, and return the bytes that its plan needs. Without
    `optimizer`, its parameters have their memory."""

    def advice(parts: int) -> str:
        return f"Pass sub_batches={parts * config.sub_batches}, or use a smaller batch_size."

    shapes = {name: parameter.shape for name, parameter in model.parameters.items()}
    # The gradients; and the weights and optimizer state, on the host thrice for a checkpoint.
    times = 3 if config.devices[0].device_type == "cpu" else 1
    copies = 0 if optimizer is None else 1 + times * (1 + getattr(optimizer, "_state_arrays", 2))
    fixed = copies * sum(map(math.prod, shapes.values())) * np.float32().itemsize
    size, learned = largest_piece(model, config), trainable(model, config)
    heads = model.objective(is_weighted=False)
    batch = {n: (size, *v.shape) for n, v in model.variables.items() if n in variable_roles(heads)}
    indices = {name: np.int64 for name, variable in model.variables.items() if variable.indexes}
    working = working_bytes(heads, shapes | batch, learned, np.float32, indices)
    for device in dict.fromkeys(config.devices):
        require_memory(f"Passing {size:,} samples at a time", device, fixed, working, advice)
    return working

"""The values that a run's parameters start from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.optim.initializers import INITIALIZERS, Constant, InitDesc, Initializer, create
from workbench.runs.model.graph import Model, Parameter
from workbench.runs.state.config import Config
from workbench.runs.state.rng import INITIALIZATION, stream

_BY_ROLE = {"bias": 0.0, "gamma": 1.0, "beta": 0.0, "slope": 0.25, "mean": 0.0, "variance": 1.0}


def check_initializers(model: Model, config: Config) -> None:
    if unknown := set(config.initializer_for) - {*model.parameters, "weight", *_BY_ROLE}:
        raise ValueError(
            f"initializer_for names {unknown.pop()!r}; "
            f"use 'weight', 'bias', 'gamma', 'beta' or one of {list(model.parameters)}"
        )
    for parameter in model.parameters.values():
        _initializer(parameter, config)


def given_values(params: Any, model: Model) -> dict[str, np.ndarray]:
    """The arrays of a mapping, checked against the model."""
    values = {name: np.asarray(array) for name, array in (params or {}).items()}
    for name, array in values.items():
        if name not in model.parameters:
            raise ValueError(f"params has {name!r}, but the network only {list(model.parameters)}")
        if array.shape != (needed := model.parameters[name].shape):
            raise ValueError(
                f"params has {name} with shape {array.shape}, but the network needs {needed}"
            )
    return values


def starting_values(
    model: Model, config: Config, starts: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    """`starts` holds arrays or initializers, which come before the run's own."""
    generator, values = stream(config.seed, INITIALIZATION), {}
    usual = INITIALIZERS.build(config.initializer)
    for name, parameter in model.parameters.items():
        start = starts.get(name)
        if not isinstance(start, np.ndarray):
            if start is None or name in config.initializer_for:
                start = _initializer(parameter, config)
            start = start._values_for(InitDesc(name, None, usual), parameter.shape, generator)
        values[name] = np.array(start, np.float32, order="C")
        if not np.isfinite(values[name]).all():
            raise ValueError(f"The starting values of {name} hold NaN or infinity")
    return values


def _initializer(parameter: Parameter, config: Config) -> Initializer:
    chosen = config.initializer_for
    if parameter.name in chosen:
        return INITIALIZERS.build(chosen[parameter.name])
    if "__init__" in parameter.annotations:
        return create(parameter.annotations["__init__"])
    if parameter.role in chosen:
        return INITIALIZERS.build(chosen[parameter.role])
    if parameter.role == "weight":
        return INITIALIZERS.build(config.initializer)
    return Constant(_BY_ROLE[parameter.role])

"""MXNet's further metrics, initializers, optimizers and iterators, and its images."""

import workbench
from workbench import gluon
from workbench.compat.namespaces import add
from workbench.compat.training import (
    array_optimizers,
    image,
    initializers,
    iterators,
    metrics,
    optimizers,
    updates,
    vision,
)

__all__ = [
    "array_optimizers",
    "initializers",
    "iterators",
    "metrics",
    "optimizers",
    "updates",
]

add(workbench, image=image, img=image)
add(gluon.data, vision=vision)

"""MXNet's modules: a symbol with its parameters, its optimizer and the loops that train it."""

from workbench.compat.modules.base import BaseModule
from workbench.compat.modules.bucketing import BucketingModule
from workbench.compat.modules.in_python import PythonLossModule, PythonModule
from workbench.compat.modules.module import Module
from workbench.compat.modules.sequential import SequentialModule

__all__ = [
    "BaseModule",
    "BucketingModule",
    "Module",
    "PythonLossModule",
    "PythonModule",
    "SequentialModule",
]

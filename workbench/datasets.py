"""Datasets for runs. `wb.catalog("dataset")` lists those that load by name."""

from workbench.data.dataset import Dataset
from workbench.data.load import load

__all__ = ["Dataset", "load"]

"""Datasets for runs. `wb.catalog("dataset")` lists those that load by name."""

from workbench.data.dataset import Dataset
from workbench.data.forms.guessing import likely_task
from workbench.data.iterators.loaders import augmented
from workbench.data.load import load
from workbench.data.sources.opening import TableError
from workbench.data.vocabulary import Vocabulary

__all__ = ["Dataset", "TableError", "Vocabulary", "augmented", "likely_task", "load"]

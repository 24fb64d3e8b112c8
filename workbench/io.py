"""Data iterators."""

from workbench.data.iterators.csv import CSVIter
from workbench.data.iterators.image_records import ImageRecordIter
from workbench.data.iterators.in_memory import MNISTIter, NDArrayIter
from workbench.data.iterators.protocol import DataBatch, DataDesc, DataIter

__all__ = [
    "CSVIter",
    "DataBatch",
    "DataDesc",
    "DataIter",
    "ImageRecordIter",
    "MNISTIter",
    "NDArrayIter",
]

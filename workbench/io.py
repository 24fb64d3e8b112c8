"""Data iterators."""

from workbench.data.iterators.csv import CSVIter
from workbench.data.iterators.image_records import ImageRecordIter
from workbench.data.iterators.in_memory import DataBatch, DataDesc, MNISTIter, NDArrayIter

__all__ = ["CSVIter", "DataBatch", "DataDesc", "ImageRecordIter", "MNISTIter", "NDArrayIter"]

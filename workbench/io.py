"""Data iterators."""

from workbench.data.csv_iter import CSVIter
from workbench.data.image_record_iter import ImageRecordIter
from workbench.data.iterators import DataBatch, DataDesc, MNISTIter, NDArrayIter

__all__ = ["CSVIter", "DataBatch", "DataDesc", "ImageRecordIter", "MNISTIter", "NDArrayIter"]

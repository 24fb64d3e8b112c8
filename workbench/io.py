"""Data iterators."""

from workbench.data.iterators import DataBatch, DataDesc, MNISTIter, NDArrayIter

__all__ = ["DataBatch", "DataDesc", "MNISTIter", "NDArrayIter"]

"""Datasets, iterators and the bundled sample."""

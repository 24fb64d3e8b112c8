"""Scores that add up over batches."""

from workbench.metrics import classification

__all__ = ["classification"]

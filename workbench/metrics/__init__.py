"""Scores that add up over batches."""

from workbench.metrics import classification, confusion, creation, ranking, regression

__all__ = ["classification", "confusion", "creation", "ranking", "regression"]

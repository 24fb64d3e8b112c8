"""Scores that add up over batches."""

from workbench.metrics import classification, confusion, ranking, regression

__all__ = ["classification", "confusion", "ranking", "regression"]

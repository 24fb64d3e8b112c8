"""Seeding."""

from workbench.backend.randomness import seed

__all__ = ["seed"]

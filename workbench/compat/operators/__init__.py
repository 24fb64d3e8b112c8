"""MXNet's further operators."""

"""MXNet's further metrics, initializers, optimizers and iterators."""

"""Each module overrides the reference kernels of its name."""

"""Drawing batches: MXNet's iterators, and the loaders that do the same in a run."""

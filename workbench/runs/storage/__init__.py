"""A run's folder: its checkpoints and its log, and reading them without the network."""

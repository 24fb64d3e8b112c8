"""A loop of the user's own, recorded and steered like a run."""

"""Writing a trained network for other programs."""

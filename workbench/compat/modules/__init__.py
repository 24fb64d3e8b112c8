"""`Module`, `FeedForward`, and what they are trained with."""

"""Turning annotated Python functions into machine code, and running it on all cores."""

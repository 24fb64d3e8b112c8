"""One training step, compiled, and the arrays that it works on."""

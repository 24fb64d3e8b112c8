"""Training runs: configuration, the loop, and run folders."""

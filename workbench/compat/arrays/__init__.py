"""MXNet's further names for arrays, symbols, executors, contexts and autograd."""

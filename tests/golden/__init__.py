"""Programs that run unchanged under MXNet and the workbench, and the results that MXNet gave.

They import neither. `make golden` writes the results again.
"""

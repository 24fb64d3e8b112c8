"""Devices, threads and kernels."""

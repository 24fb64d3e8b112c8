"""Symbols, and the plans that run them."""

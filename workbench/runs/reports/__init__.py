"""A run as text: printed progress, tables and scripts."""

"""Gluon's further layers and losses, its model zoo, and images."""

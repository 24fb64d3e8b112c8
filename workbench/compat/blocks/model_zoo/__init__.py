"""MXNet's well-known networks, with the names under which its weight files hold their arrays."""

from workbench.compat.blocks.model_zoo import model_store, vision
from workbench.compat.blocks.model_zoo.vision import get_model

__all__ = ["get_model", "model_store", "vision"]

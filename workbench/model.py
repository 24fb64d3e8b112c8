"""MXNet's checkpoint files."""

from workbench.graph.checkpoint_files import load_checkpoint, save_checkpoint

__all__ = ["load_checkpoint", "save_checkpoint"]

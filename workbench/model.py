"""Trained networks: MXNet's checkpoint files, and models from anywhere."""

from workbench.graph.checkpoint_files import load_checkpoint, save_checkpoint
from workbench.runs.importing import load
from workbench.runs.transfer import Transfer
from workbench.trained.model import TrainedModel

__all__ = ["TrainedModel", "Transfer", "load", "load_checkpoint", "save_checkpoint"]

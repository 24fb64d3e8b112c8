"""Trained networks: MXNet's checkpoint files, and models from anywhere."""

from workbench.graph.checkpoint_files import load_checkpoint, save_checkpoint
from workbench.runs.setup.fine_tuning import Transfer
from workbench.runs.setup.loading import load
from workbench.trained.model import TrainedModel

__all__ = ["TrainedModel", "Transfer", "load", "load_checkpoint", "save_checkpoint"]

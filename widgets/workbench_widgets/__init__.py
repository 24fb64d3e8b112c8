"""Notebook panels for the training workbench. Start with `Workbench()`."""

from workbench_widgets.app import Workbench
from workbench_widgets.chart_panel import ChartPanel
from workbench_widgets.checkpoint_panel import CheckpointPanel
from workbench_widgets.control_panel import ControlPanel
from workbench_widgets.data_panel import DataPanel
from workbench_widgets.hyperparameter_panel import HyperparameterPanel
from workbench_widgets.model_panel import ModelPanel
from workbench_widgets.scoring_panel import ScoringPanel

__all__ = [
    "ChartPanel",
    "CheckpointPanel",
    "ControlPanel",
    "DataPanel",
    "HyperparameterPanel",
    "ModelPanel",
    "ScoringPanel",
    "Workbench",
]

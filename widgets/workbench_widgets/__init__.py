"""Notebook panels for the training workbench. Start with `Workbench()`."""

from workbench_widgets.app import Workbench
from workbench_widgets.chart_panel import ChartPanel
from workbench_widgets.checkpoint_panel import CheckpointPanel
from workbench_widgets.code_panel import CodePanel
from workbench_widgets.compare_panel import ComparePanel
from workbench_widgets.control_panel import ControlPanel
from workbench_widgets.data_panel import DataPanel
from workbench_widgets.hyperparameter_panel import HyperparameterPanel
from workbench_widgets.inside_panel import InsidePanel
from workbench_widgets.mistakes_panel import MistakesPanel
from workbench_widgets.model_panel import ModelPanel
from workbench_widgets.predict_panel import PredictPanel
from workbench_widgets.scoring_panel import ScoringPanel
from workbench_widgets.steer_panel import SteerPanel
from workbench_widgets.sweep_panel import SweepPanel

__all__ = [
    "ChartPanel",
    "CheckpointPanel",
    "CodePanel",
    "ComparePanel",
    "ControlPanel",
    "DataPanel",
    "HyperparameterPanel",
    "InsidePanel",
    "MistakesPanel",
    "ModelPanel",
    "PredictPanel",
    "ScoringPanel",
    "SteerPanel",
    "SweepPanel",
    "Workbench",
]

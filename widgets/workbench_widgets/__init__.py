"""Notebook panels for the training workbench. Start with `Workbench()`."""

from workbench_widgets.app.form_panels import (
    DataPanel,
    HyperparameterPanel,
    ModelPanel,
    ScoringPanel,
)
from workbench_widgets.app.run_panels import (
    ChartPanel,
    CheckpointPanel,
    CodePanel,
    ComparePanel,
    ControlPanel,
    InsidePanel,
    MistakesPanel,
    PredictPanel,
    SteerPanel,
    SweepPanel,
)
from workbench_widgets.app.workbench import Workbench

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

"""The network and the training that suit some data, for as long as the user chooses none."""

import math
from typing import Any

import workbench as wb
from workbench_widgets.core import settings
from workbench_widgets.core.settings import Values

# A sample of these holds many decisions, so small batches learn far more in the same time.
_BATCH_SIZES = {"unet": 16, "gpt": 12, "lstm": 32}
_STEPS_OF_TEXT, _MOST_EPOCHS = 2000, 30


def usual_network(subject: wb.Run | wb.datasets.Dataset) -> str:
    """The plain one, which lessons begin with."""
    shape = subject.sample_shape if isinstance(subject, wb.Run) else subject.shape
    is_image = len(shape) == 3 and min(shape[1:]) >= 16
    return subject.usual_network or ("lenet" if is_image else "mlp")


def usual_training(data: wb.datasets.Dataset) -> Values:
    """Where that is not as for any other data."""
    if (size := _BATCH_SIZES.get(usual_network(data))) is None:
        return {}
    epochs = min(_MOST_EPOCHS, math.ceil(_STEPS_OF_TEXT * size / len(data.train)))
    return {"batch_size": size} | ({"epochs": epochs} if "samples" in data.pictures else {})


def as_values(suggestion: Any) -> Values:
    """From what `wb.suggest` gives."""
    has_text = suggestion.data.arguments.get("free_text")
    return settings.from_arguments(suggestion.arguments) | (
        {"data.free_text": True} if has_text else {}
    )


def seems_auto(run: wb.Run) -> bool:
    """The form hands its runs plain arguments, so those do not know that "auto" chose them."""
    model = run.config["model"] or {}
    is_autos = model.get("name") in ("tabular", "convnet", run.usual_network or "tabular")
    return bool(run.choice or (is_autos and run.config["keep_best"]))

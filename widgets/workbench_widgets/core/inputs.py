"""The data and the trained model that a draft names. They load in the background."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets.core import settings
from workbench_widgets.core.losses import OwnLoss
from workbench_widgets.core.settings import FROM_FILE, OWN_FILE, Held, SettingError, Values
from workbench_widgets.core.suiting import usual_network
from workbench_widgets.core.tasks import Latest, Task

DATA_IS_GONE = (
    "This run's data was in memory, and has gone or changed since. Run the cell that defines it, "
    "and then go on."
)
# These say what the task is, or that the source is a table.
_SETTLING = "task", "regression", "label", "header", "separator"


class Inputs:
    """`on_news` is called, on another thread, as loading goes on and when it ends."""

    def __init__(self, on_news: Callable[[], None]) -> None:
        self.datasets, self.starts, self.of_run, self.suggestions = (
            Latest(on_news) for _ in range(4)
        )

    def data(self, values: Values) -> Task:
        """Its value is a `Dataset`. A file that has been saved again is read again."""
        own = {k: v for k, v in values.items() if settings.is_about_data(k) and v is not None}
        start = self.start(values)
        label = start.value.label if start and start.value else None
        stamps = [_stamp(values.get(key)) for key in ("data.path", "data.val", "data.test")]
        return self.datasets.get((own, stamps, label), lambda task: load_data(own, task, label))

    def start(self, values: Values) -> Task | None:
        """Its value is the `TrainedModel` to start from."""
        if not (source := values.get("start")):
            self.starts.forget()
            return None
        known = settings.under("start", values)
        return self.starts.get(
            (source, _stamp(source), known),
            lambda task: wb.model.load(source, progress=task.report, **known),
        )

    def suggestion(self, values: Values) -> Task | None:
        """Its value is what `wb.suggest` gives, once the data has loaded."""
        data = self.data(values).value
        return data and self.suggestions.get(
            data, lambda task: wb.suggest(data, progress=task.report)
        )

    def suited_model(self, values: Values) -> str | None:
        """The network for this data or starting file, once that has loaded."""
        start = self.start(values)
        if start and not start.value:
            return None
        if start and start.value.symbol is not None:
            return FROM_FILE
        data = self.data(values).value
        return data and usual_network(data)

    def renew(self, values: Values) -> None:
        """Forget what has failed, and what may have changed unnoticed: a folder, or a DataFrame."""
        if (start := self.start(values)) and start.error:
            self.starts.forget()
        source, path = values["data"], values.get("data.path")
        is_mutable = isinstance(source, Held) or (path and Path(path).expanduser().is_dir())
        if (data := self.data(values)).is_done and (data.error or is_mutable):
            self.datasets.forget()

    def wait(self, values: Values, within: Task | None = None) -> tuple[Any, Any]:
        """The dataset, and the trained model if there is one."""
        key, trained = "start", None
        try:
            if start := self.start(values):
                trained = start.result(within)
            key = "data"
            return self.data(values).result(within), trained
        except (ValueError, OSError) as error:
            raise SettingError(getattr(error, "key", key), str(error)) from error


def data_of(run: wb.Run) -> wb.datasets.Dataset:
    try:
        return run.data
    except wb.RunError:
        if "source" in run.data_arguments:
            raise
        raise ValueError(DATA_IS_GONE) from None


def check_can_train(run: wb.Run) -> None:
    """Raises if it lacks something that only a cell can give back."""
    if (loss := OwnLoss(run.arguments["loss"])).is_gone:
        raise ValueError(
            f"This run's loss is the function {loss.argument['name']}, whose code is not stored. "
            f"Define it again, and pass it: Workbench(wb.Run.open({str(run.dir)!r}, loss=...))"
        )
    data_of(run)


def arguments_with(values: Values, data: Any, trained: Any) -> Values:
    """All the arguments of `Run`."""
    arguments = settings.run_arguments(values) | {"data": data}
    if arguments["model"] is None:
        raise SettingError("model", "This network was defined in code. Run the cell that makes it.")
    if OwnLoss(arguments["loss"]).is_gone:
        raise SettingError(
            "loss",
            f"The code of the function {arguments['loss']['name']} is not stored. Choose another "
            "loss, or define it again and pass it: Workbench(loss=...)",
        )
    if values["model"] == FROM_FILE:
        return arguments | {"model": trained}
    return arguments | ({"params": trained} if trained else {})


def load_data(values: Mapping[str, Any], task: Task | None = None, label: str | None = None) -> Any:
    """`label` is that of the trained model. It counts unless the form names another."""
    source, arguments = values["data"], settings.load_arguments(values)
    if source == OWN_FILE and not (source := values.get("data.path")):
        raise SettingError("data.path", "Type the path of your data, or upload it.")
    if isinstance(source, Held) and (source := source.value) is None:
        raise ValueError(DATA_IS_GONE)
    if isinstance(source, np.ndarray):
        labels, needs_none = values.get("data.labels"), arguments.get("task") == "reconstruction"
        source = source if needs_none and labels is None else _labelled(source, labels)
    if not arguments.keys() & _SETTLING and (likely := wb.datasets.likely_task(source)):
        arguments["task"] = likely
    if isinstance(source, wb.datasets.Dataset) and not arguments:
        return source
    data = wb.datasets.load(source, progress=task.report if task else None, **arguments)
    if "label" not in arguments and data.columns.get(label or "", "label") != "label":
        return load_data({**values, "data.label": label}, task)
    return data


def _labelled(samples: np.ndarray, labels: Held | None) -> Any:
    if labels is not None:
        return samples, labels.value
    if samples.ndim != 2:
        raise ValueError(
            "Define an array with a label for each sample, and choose it as “Labels”. Or set "
            "“Task” to reconstruction."
        )
    import pandas

    return pandas.DataFrame(samples, columns=[f"x{i}" for i in range(samples.shape[1])])


def _stamp(path: Any) -> object:
    """What changes when a file is saved again."""
    try:
        status = Path(path).expanduser().stat()
    except (OSError, TypeError, ValueError, RuntimeError):
        return None
    return status.st_mtime_ns, status.st_size

"""A run's settings for the form, with what only this kernel knows: the DataFrame, the Block or the
loss function that it was made from, and its recipe."""

import contextlib
from pathlib import Path
from typing import Any, NamedTuple

import workbench as wb
from workbench_widgets.core import notebook, settings
from workbench_widgets.core.inputs import load_data
from workbench_widgets.core.losses import OwnLoss
from workbench_widgets.core.settings import Held, Values


class _Origin(NamedTuple):
    identity: object
    values: Values
    function: Any  # its loss, if the folder lacks the code


_by_folder: dict[Path, _Origin] = {}


def note(run: wb.Run, values: Values) -> None:
    """Keep what its folder cannot, of the values that it was started with."""
    kept = "recipe", "start", *(k for k in ("data", "model", "loss") if _is_at_hand(values.get(k)))
    own = {key: value for key, value in values.items() if key.partition(".")[0] in kept}
    _by_folder[run.dir] = _Origin(_identity(run.dir), own, _function_of(run))


def settings_of(run: wb.Run) -> Values:
    own, arguments = _known(run.dir).values, run.data_arguments
    if "data" not in own and "source" not in arguments:
        data = _data_of(run)
        arguments = {"source": Held(data.name if data else "data that was in memory", data)}
    data_values = {} if "data" in own else settings.from_load_arguments(arguments)
    return settings.from_arguments(run.arguments) | data_values | own


def opened(folder: Path) -> wb.Run:
    return with_data(_open(folder))


def with_data(run: wb.Run) -> wb.Run:
    """If its data was in memory and is gone, it is opened again with the variable that holds
    the same data, if there is one."""
    if "source" in (arguments := run.data_arguments) or _data_of(run):
        return run
    own = _known(run.dir).values
    for values in [own] * ("data" in own) + _candidates(arguments):
        with contextlib.suppress(wb.RunError, ValueError, TypeError), wb.cautions():
            whole = _open(run.dir, load_data(values), _function_of(run))
            note(whole, own | values)
            return whole
    return run


def _open(folder: Path, data: Any = None, function: Any = None) -> wb.Run:
    known = _known(folder)
    model, loss = known.values.get("model"), function or known.function
    return wb.Run.open(folder, data=data, model=model and model.value, loss=loss)


def _known(folder: Path) -> _Origin:
    known = _by_folder.get(folder)
    return known if known and known.identity == _identity(folder) else _Origin(None, {}, None)


def _is_at_hand(value: Any) -> bool:
    if isinstance(value, OwnLoss):
        return not value.is_gone
    return isinstance(value, Held) and value.value is not None


def _function_of(run: wb.Run) -> Any:
    return loss if callable(loss := run.arguments["loss"]) else _known(run.dir).function


def _candidates(arguments: Values) -> list[Values]:
    found = []
    for data in notebook.datasets():
        is_loaded = isinstance(data.value, wb.datasets.Dataset)
        values = settings.from_load_arguments(({} if is_loaded else arguments) | {"source": data})
        labels = notebook.labels_for(data.value) if hasattr(type(data.value), "tobytes") else []
        found += [values | {"data.labels": held} for held in labels] + [values]
    return found


def _data_of(run: wb.Run) -> wb.datasets.Dataset | None:
    with contextlib.suppress(wb.RunError):
        return run.data
    return None


def _identity(folder: Path) -> object:
    """Another run may get the same folder's name, once this one is deleted."""
    with contextlib.suppress(OSError):
        return (folder / "run.json").stat().st_mtime_ns
    return None

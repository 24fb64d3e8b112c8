"""A run's settings for the form, with what only this kernel knows: the DataFrame or the Block that
it was made from, and its recipe."""

import contextlib
from pathlib import Path

import workbench as wb
from workbench_widgets.core import notebook, settings
from workbench_widgets.core.inputs import load_data
from workbench_widgets.core.settings import Held, Values

_by_folder: dict[Path, tuple[object, Values]] = {}


def note(run: wb.Run, values: Values) -> None:
    """Keep what its folder cannot, of the values that it was started with."""
    in_memory = [key for key in ("data", "model") if isinstance(values.get(key), Held)]
    kept = "recipe", "start", *in_memory
    own = {key: value for key, value in values.items() if key.partition(".")[0] in kept}
    _by_folder[run.dir] = _identity(run.dir), own


def settings_of(run: wb.Run) -> Values:
    own, arguments = _known(run.dir), run.data_arguments
    if "data" not in own and "source" not in arguments:
        data = _data_of(run)
        arguments = {"source": Held(data.name if data else "data that was in memory", data)}
    data_values = {} if "data" in own else settings.from_load_arguments(arguments)
    return settings.from_arguments(run.arguments) | data_values | own


def opened(folder: Path) -> wb.Run:
    model = _known(folder).get("model")
    return with_data(wb.Run.open(folder, model=model and model.value))


def with_data(run: wb.Run) -> wb.Run:
    """If its data was in memory and is gone, it is opened again with the variable that holds
    the same data, if there is one."""
    if "source" in (arguments := run.data_arguments) or _data_of(run):
        return run
    own = _known(run.dir)
    model = own.get("model")
    for values in [own] * ("data" in own) + _candidates(arguments):
        with contextlib.suppress(wb.RunError, ValueError, TypeError), wb.cautions():
            whole = wb.Run.open(run.dir, data=load_data(values), model=model and model.value)
            note(whole, own | values)
            return whole
    return run


def _known(folder: Path) -> Values:
    identity, values = _by_folder.get(folder, (None, {}))
    return values if identity == _identity(folder) else {}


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

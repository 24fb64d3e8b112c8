"""`model.load`: one door for every trained network."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.backend.arrays import Shape
from workbench.base.files import PathLike
from workbench.base.settings import from_json, to_ratio
from workbench.export.card import Card
from workbench.formats.archives import extracted, is_zip
from workbench.formats.damage import blaming
from workbench.runs.errors import MissingDefinition, RunError
from workbench.runs.step.learner import values_in
from workbench.runs.storage.checkpoints import best_of
from workbench.runs.storage.folder import CHECKPOINTS, MANIFEST, RunFolder
from workbench.trained import dinov2, hub, timm
from workbench.trained.completing import Knowledge, completed
from workbench.trained.fetching import Progress, downloaded, is_url
from workbench.trained.files import Found, find_arrays, read_files
from workbench.trained.model import TrainedModel
from workbench.zoo.registries import NETWORKS


def load(
    source: PathLike,
    *,
    network: Any = None,
    shape: Shape | str | None = None,
    mean: Sequence[float] | float | PathLike | None = None,
    std: Sequence[float] | float | str | None = None,
    scale: float | str | None = None,
    resize: int | None = None,
    classes: Sequence[str] | int | PathLike | None = None,
    progress: Progress | None = None,
) -> TrainedModel:
    """Read a trained network. Give what its files lack, since nothing is assumed.

    Args:
        source: A file of `Run.pack` or `Run.export`, a run's folder or a checkpoint in it, an MXNet
            checkpoint, a Gluon or safetensors file, the URL of such a file, or a pretrained network
            such as "timm/resnet50.a1_in1k" or "facebook/dinov2-small".
        network: For a file of arrays alone: a zoo name, a Symbol, a Block or a `-symbol.json` file.
        shape: That of one sample.
        mean: The network sees (x − mean)·scale/std.
        std: The standard deviation in that formula.
        scale: The factor in it.
        resize: What the shorter side of a photo is scaled to before it is cropped.
        classes: Their names, a file of them, or a count. An empty list means regression.
        progress: A function `(what, done, total)` that is told of a download's bytes, several times
            a second and on this thread. `total` is None while it is unknown. What the function
            raises cancels the download, and is passed on.

    Examples:
        >>> run = wb.Run("mlp", "moons", epochs=1).fit(progress=False)
        >>> files = run.export("net.safetensors")
        >>> wb.model.load("net.safetensors").predict([[0.0, 1.0]]).shape
        (1, 2)
    """
    known: dict[str, Any] = {"shape": shape, "mean": mean, "std": std, "resize": resize}
    known["scale"] = None if scale is None else to_ratio(scale)
    knowledge = from_json(Knowledge, known | {"classes": classes})
    name, found, architecture = find(source, network is None, progress, knowledge.shape)
    if network is None and found.symbol is None and architecture is not None:
        if architecture not in NETWORKS:
            raise ValueError(f"{name} is a {architecture}, which the zoo lacks; give its network")
        network = architecture
    with blaming(name):
        return TrainedModel(name, completed(found, network, knowledge))


def find(
    source: PathLike, with_graph: bool, progress: Progress | None = None, shape: Shape | None = None
) -> tuple[str, Found, str | None]:
    """What finds the source again, what it holds, and any name that it has for its network. A
    transformer is made for images of that `shape`."""
    name = str(source)
    if hub.is_on_hub(source):
        return name, *_read(hub.download(name, progress), with_graph, shape)
    if is_url(source):
        with downloaded(name, progress) as file, standing_for(name, file):
            return name, *_read(file, with_graph)
    path = Path(source).expanduser()
    return str(path.absolute()), *_read(path, with_graph, shape)


@contextlib.contextmanager
def standing_for(name: str, temporary: Path) -> Iterator[None]:
    """Errors tell of `name`, in place of a copy that the user has never heard of."""
    try:
        yield
    except (ValueError, RunError, FileNotFoundError) as error:
        message = str(error).replace(str(temporary.resolve()), name).replace(str(temporary), name)
        raise (type(error) if isinstance(error, MissingDefinition) else ValueError)(
            message
        ) from None


def _read(
    path: Path, with_graph: bool, shape: Shape | None = None, may_be_zip: bool = True
) -> tuple[Found, str | None]:
    if (path / MANIFEST).is_file():
        return _of_run(RunFolder(path), with_graph), None
    if may_be_zip and path.is_file() and is_zip(path):
        with extracted(path) as folder, standing_for(str(path), folder):
            return _read(folder, with_graph, shape, may_be_zip=False)
    arrays = find_arrays(path)
    found, store = read_files(arrays, with_graph), arrays.absolute().parent
    if found.card == Card() and store.name == CHECKPOINTS and (store.parent / MANIFEST).is_file():
        return _of_checkpoint(RunFolder(store.parent), arrays, found, with_graph), None
    if found.card == Card() and (config := timm.read_config(arrays)):
        return replace(found, card=config[1]), config[0]
    if found.card == Card() and dinov2.is_beside(arrays):
        return dinov2.as_network(found, arrays, shape), None
    return found, None


def _of_run(folder: RunFolder, with_graph: bool) -> Found:
    best = best_of(folder.checkpoints.listed()) if folder.manifest.config.keep_best else None
    saved = folder.checkpoints.read(best.path) if best else folder.checkpoints.newest_intact()[0]
    if saved is None:
        raise ValueError(f"The run in {folder.path} has not been trained")
    symbol = folder.read_symbol() if with_graph else None
    return Found(values_in(saved[0]), symbol, folder.manifest.card)


def _of_checkpoint(folder: RunFolder, path: Path, found: Found, with_graph: bool) -> Found:
    """Its run tells all that its arrays do not. Those are of use even without the run's code."""
    if path.name not in (file.name for file in folder.checkpoints.files()):
        return found
    folder.checkpoints.read(path)  # for its checksum
    symbol = None
    with contextlib.suppress(MissingDefinition):
        symbol = folder.read_symbol() if with_graph else None
    return replace(found, symbol=symbol, card=folder.manifest.card)

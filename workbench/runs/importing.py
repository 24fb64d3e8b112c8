"""`model.load`: one door for every trained network."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.backend.arrays import Shape
from workbench.base.files import PathLike
from workbench.base.settings import from_json, to_ratio
from workbench.data.options import lasting_choices
from workbench.export.card import Card
from workbench.formats.damage import blaming
from workbench.runs.folder import MANIFEST, RunFolder
from workbench.runs.learner import values_in
from workbench.runs.manifest import Manifest
from workbench.trained import timm
from workbench.trained.completing import Knowledge, completed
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
) -> TrainedModel:
    """Read an MXNet checkpoint, a Gluon or safetensors file, a run folder, or a timm model such as
    "timm/resnet18.a1_in1k".

    Give what the files lack; nothing is assumed. `network` is for a file of arrays alone: a zoo
    name, a Symbol, a Block or a `-symbol.json` file. `shape` is that of one sample, and `resize`
    the shorter side of a photo before it is cropped. The network sees (x − mean)·scale/std.
    `classes` are names, a file of them or a count; an empty list means regression.
    """
    known: dict[str, Any] = {"shape": shape, "mean": mean, "std": std, "resize": resize}
    known["scale"] = None if scale is None else to_ratio(scale)
    knowledge = from_json(Knowledge, known | {"classes": classes})
    name, found, architecture = find(source, with_graph=network is None)
    if network is None and found.symbol is None and architecture is not None:
        if architecture not in NETWORKS:
            raise ValueError(f"{name} is a {architecture}, which the zoo lacks; give its network")
        network = architecture
    with blaming(name):
        return TrainedModel(name, completed(found, network, knowledge))


def find(source: PathLike, with_graph: bool) -> tuple[str, Found, str | None]:
    """What finds the source again, what it holds, and any name that it has for its network."""
    is_remote, path = timm.is_on_hub(source), Path(source).expanduser()
    name = str(source) if is_remote else str(path.absolute())
    if (path / MANIFEST).is_file():
        return name, _of_run(RunFolder(path), with_graph), None
    arrays = timm.download(name) if is_remote else find_arrays(path)
    found = read_files(arrays, with_graph)
    if found.card == Card() and (config := timm.read_config(arrays)):
        return name, replace(found, card=config[1]), config[0]
    return name, found, None


def card_of(manifest: Manifest) -> Card:
    data, config = manifest.data, manifest.config
    decision = config.positive, config.threshold
    inputs = data.intake, data.input_shape, data.scaling, lasting_choices(data.origin)
    return Card(list(data.classes), *inputs, *decision)


def _of_run(folder: RunFolder, with_graph: bool) -> Found:
    saved, _ = folder.checkpoints.newest_intact()
    if saved is None:
        raise ValueError(f"The run in {folder.path} has not been trained")
    symbol = folder.read_symbol() if with_graph else None
    return Found(values_in(saved[0]), symbol, card_of(folder.manifest))

"""The files of each format."""

import glob
import itertools
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Literal

import numpy as np

from workbench.base.files import PathLike, finish_writing, write_atomically, write_together
from workbench.base.notes import warn
from workbench.base.settings import Setting
from workbench.export.card import CARD_KEY, GRAPH_KEY, Card
from workbench.formats.archives import write_zip
from workbench.formats.params import encode_params
from workbench.formats.tensors import encode_tensors
from workbench.graph.checkpoint_files import CARD_SUFFIX, GRAPH_SUFFIX, holds_graph
from workbench.graph.for_mxnet import in_mxnets_operators
from workbench.graph.node import in_order
from workbench.graph.symbol import Symbol, heads_of

Format = Literal["mxnet", "safetensors", "onnx"]
Arrays = Mapping[str, np.ndarray]

PARAMS_ENDING = r"(-\d{4,})?\.params"

_FORMATS_BY_SUFFIX = {".params": "mxnet", ".safetensors": "safetensors", ".onnx": "onnx"}


def write_model(
    path: PathLike,
    format: str | None,
    symbol: Symbol | None,
    params: Arrays,
    card: Card,
    protected: Collection[Path] = (),
    preprocessing: bool = False,
) -> list[Path]:
    """`path` is what the files' names start with. Its suffix may stand for `format`. Nothing is
    written if anything cannot be, or would replace a `protected` file, and a crash leaves the
    old files or the new ones."""
    prefix = Path(path).expanduser()
    implied = _FORMATS_BY_SUFFIX.get(prefix.suffix.lower())
    if not (format or implied):
        raise ValueError(f"Choose a format: {', '.join(_WRITERS)}")
    format = Setting("format", str, choices=tuple(_WRITERS)).parse(
        (format or implied or "").lower()
    )
    if implied not in (None, format):
        raise ValueError(f"{path} is no name for the format {format}")
    if prefix.is_dir():
        raise ValueError(
            f"{path} is a folder; add what the files' names start with, as in {prefix / 'net'}"
        )
    folder, stem = prefix.parent, prefix.stem.removesuffix("-0000") if implied else prefix.name
    contents = _contents(format, symbol, params, card, preprocessing)
    contents[CARD_SUFFIX] = card.encode().encode()
    files = {folder / (stem + ending): content for ending, content in contents.items()}
    finish_writing(folder, stem)
    for file, content in files.items():
        if file.resolve() in protected and file.read_bytes() != content:
            raise FileExistsError(f"{file} is what this model was read from; choose another name")
    folder.mkdir(parents=True, exist_ok=True)
    new = {file.name: content for file, content in files.items()}
    displaced = _displaced(folder, stem, new, symbol, card)
    if displaced and not any((folder / name).resolve() in protected for name in displaced):
        shelves = (f"{stem}-replaced-{number}" for number in itertools.count(1))
        shelf = next(name for name in shelves if not (folder / name).exists())
        write_together(folder, dict.fromkeys([*displaced, *new, stem + GRAPH_SUFFIX]) | new, shelf)
        warn(
            f"{folder / displaced[0]} belongs to another model, and would have been read with "
            f"this one's files. That model was moved to {folder / shelf}"
        )
    else:
        write_together(folder, new)
    return list(files)


def pack_model(
    path: Path, format: str, symbol: Symbol, params: Arrays, card: Card, preprocessing: bool
) -> None:
    """One file with all that `write_model` writes. For MXNet, that is a zip file."""
    contents = _contents(format, symbol, params, card, preprocessing)
    if format == "mxnet":
        contents[CARD_SUFFIX] = card.encode().encode()
        write_zip(path, ((f"net{ending}", content) for ending, content in contents.items()))
    else:
        write_atomically(path, *contents.values())


def _contents(
    format: str, symbol: Symbol | None, params: Arrays, card: Card, preprocessing: bool
) -> dict[str, bytes]:
    if preprocessing and format != "onnx":
        raise ValueError("Only ONNX can hold the preprocessing as part of the network")
    contents = _WRITERS[format](symbol, params, card)
    if preprocessing and symbol is not None:
        from workbench.export.onnx_pipeline import with_preprocessing

        contents[".onnx"] = with_preprocessing(contents[".onnx"], heads_of(symbol), card)
    return contents


def _displaced(
    folder: Path, stem: str, new: Collection[str], symbol: Symbol | None, card: Card
) -> list[str]:
    """The `.params` files that would be left beside a graph or a card that is not theirs."""
    graph_file, card_file = folder / (stem + GRAPH_SUFFIX), folder / (stem + CARD_SUFFIX)
    names = (path.name for path in folder.glob(f"{glob.escape(stem)}*.params"))
    left = [n for n in names if n not in new and re.fullmatch(re.escape(stem) + PARAMS_ENDING, n)]
    if not left:
        return []
    has_other_graph = (
        symbol is not None and graph_file.is_file() and not holds_graph(graph_file, symbol)
    )
    if card_file.is_file():
        is_mixed = not _holds_card(card_file, card) or (has_other_graph and graph_file.name in new)
    else:
        is_mixed = has_other_graph
    return sorted(left) if is_mixed else []


def _holds_card(file: Path, card: Card) -> bool:
    try:
        return Card.decode(file.read_bytes()).encode() == Card.decode(card.encode()).encode()
    except ValueError:
        return False


def _mxnet(symbol: Symbol | None, params: Arrays, card: Card) -> dict[str, bytes]:
    if symbol is None:
        return {"-0000.params": encode_params(list(params.values()), list(params))}
    for node in in_order(heads_of(symbol)):
        if node.operator and not node.operator._is_mxnets:
            raise ValueError(f"MXNet lacks {node.describe()}; export safetensors instead")
    symbol = in_mxnets_operators(symbol, {name: array.shape for name, array in params.items()})
    statistics = set(symbol.list_auxiliary_states())
    names = [f"{'aux' if name in statistics else 'arg'}:{name}" for name in params]
    return {
        "-0000.params": encode_params(list(params.values()), names),
        GRAPH_SUFFIX: symbol.tojson().encode(),
    }


def _safetensors(symbol: Symbol | None, params: Arrays, card: Card) -> dict[str, bytes]:
    graph = {} if symbol is None else {GRAPH_KEY: symbol.tojson()}
    return {".safetensors": encode_tensors(params, graph | {CARD_KEY: card.encode()})}


def _onnx(symbol: Symbol | None, params: Arrays, card: Card) -> dict[str, bytes]:
    if symbol is None or card.input_shape is None:
        missing = "the network (--network)" if symbol is None else "the input's shape (--shape)"
        raise ValueError(f"ONNX needs {missing}, which these files lack")
    from workbench.export.onnx_graph import encode_onnx

    metadata = {CARD_KEY: card.encode(), GRAPH_KEY: symbol.tojson()}
    inputs = card.input_shapes(heads_of(symbol), params)
    return {".onnx": encode_onnx(heads_of(symbol), params, inputs, metadata)}


_WRITERS: dict[str, Callable[[Symbol | None, Arrays, Card], dict[str, bytes]]] = {
    "mxnet": _mxnet,
    "safetensors": _safetensors,
    "onnx": _onnx,
}

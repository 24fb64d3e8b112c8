"""The files of each format."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Literal

import numpy as np

from workbench.base.files import PathLike, write_atomically
from workbench.base.settings import Setting
from workbench.export import card as cards
from workbench.export.card import Card
from workbench.formats.params import encode_params
from workbench.formats.tensors import encode_tensors
from workbench.graph.node import in_order
from workbench.graph.symbol import Symbol, heads_of

Format = Literal["mxnet", "safetensors", "onnx"]
Arrays = Mapping[str, np.ndarray]

GRAPH_SUFFIX, GRAPH_KEY, CARD_KEY = "-symbol.json", "symbol", "workbench"

_FORMATS_BY_SUFFIX = {".params": "mxnet", ".safetensors": "safetensors", ".onnx": "onnx"}


def write_model(
    path: PathLike,
    format: str | None,
    symbol: Symbol | None,
    params: Arrays,
    card: Card,
    protected: Collection[Path] = (),
) -> list[Path]:
    """`path` is what the files' names start with. Its suffix may stand for `format`. Nothing is
    written if anything cannot be, or would replace a `protected` file."""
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
    stem = str(prefix.with_suffix("")).removesuffix("-0000") if implied else str(prefix)
    contents = _WRITERS[format](symbol, params, card) | {cards.SUFFIX: card.encode().encode()}
    files = {Path(stem + ending): content for ending, content in contents.items()}
    for file, content in files.items():
        if file.resolve() in protected and file.read_bytes() != content:
            raise FileExistsError(f"{file} is what this model was read from; choose another name")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        write_atomically(file, content)
    return list(files)


def _mxnet(symbol: Symbol | None, params: Arrays, card: Card) -> dict[str, bytes]:
    if symbol is None:
        return {"-0000.params": encode_params(list(params.values()), list(params))}
    for node in in_order(heads_of(symbol)):
        if node.operator and not node.operator._is_mxnets:
            raise ValueError(f"MXNet lacks {node.describe()}; export safetensors instead")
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
    try:
        from workbench.export.onnx_graph import encode_onnx
    except ModuleNotFoundError:
        raise ModuleNotFoundError("ONNX export needs the onnx package: pip install onnx") from None
    metadata = {CARD_KEY: card.encode()}
    return {".onnx": encode_onnx(heads_of(symbol), params, card.input_shape, metadata)}


_WRITERS: dict[str, Callable[[Symbol | None, Arrays, Card], dict[str, bytes]]] = {
    "mxnet": _mxnet,
    "safetensors": _safetensors,
    "onnx": _onnx,
}

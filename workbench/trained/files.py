"""Finding the files of a trained network, and reading them."""

import glob
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from workbench.base.files import finish_writing
from workbench.base.notes import warn
from workbench.export.card import CARD_KEY, GRAPH_KEY, Card
from workbench.export.files import PARAMS_ENDING
from workbench.formats.damage import blaming
from workbench.formats.params import bare_name, decode_params
from workbench.formats.tensors import decode_tensors, is_safetensors
from workbench.graph.checkpoint_files import CARD_SUFFIX, GRAPH_SUFFIX
from workbench.graph.compose import load, load_json
from workbench.graph.symbol import Symbol

_ARRAY_ENDING = re.compile(rf"{PARAMS_ENDING}$|\.safetensors$|\.onnx$")
_TRAINING_STATE = "opt:", "metric:", "samples:"
_ONNX_START = b"\x08\x08\x12"  # the version that is written here, and then the producer


@dataclass(frozen=True)
class Found:
    params: dict[str, np.ndarray]
    symbol: Symbol | None = None
    card: Card = field(default_factory=Card)
    files: tuple[Path, ...] = ()


def find_arrays(source: Path) -> Path:
    """From either file of a checkpoint, their prefix, or a folder with one checkpoint. Of several
    epochs, the last; of two formats that differ, the newer."""
    stem = source.name.removesuffix(GRAPH_SUFFIX).removesuffix(CARD_SUFFIX)
    if source.is_dir():
        finish_writing(source)
    else:
        finish_writing(source.parent, _ARRAY_ENDING.sub("", stem))
    if source.is_file() and not source.name.endswith(".json"):
        return source
    if source.is_dir():
        candidates = [path for path in source.iterdir() if _ARRAY_ENDING.search(path.name)]
        candidates = [path for path in candidates if not path.name.startswith(".")]
    else:
        named = source.parent.glob(f"{glob.escape(stem)}*")
        candidates = [path for path in named if _prefix(path).name == stem != path.name]
    candidates = [path for path in candidates if path.suffix != ".onnx"] or candidates
    if len(prefixes := sorted({_prefix(path).name for path in candidates})) > 1:
        raise ValueError(f"{source} holds several networks; name one of: {', '.join(prefixes)}")
    if not candidates:
        raise FileNotFoundError(f"There is no .params, .safetensors or .onnx file for {source}")
    last = max(candidates, key=lambda path: (path.suffix == ".params", len(path.name), path.name))
    other = Path(f"{_prefix(last)}.safetensors")
    if other == last or other not in candidates or source.name.endswith(GRAPH_SUFFIX):
        return last
    return _newer_if_different(last, other)


def read_files(path: Path, with_graph: bool = True) -> Found:
    """The arrays in `path`, with any graph and card that are in it or beside it."""
    content, metadata = path.read_bytes(), dict[str, str]()
    with blaming(path):
        if is_safetensors(content) or path.suffix == ".safetensors":
            arrays, metadata = decode_tensors(content)
        elif content.startswith(_ONNX_START) or path.suffix.lower() == ".onnx":
            from workbench.export.onnx_reading import decode_onnx

            arrays, metadata = decode_onnx(content, with_graph)
        else:
            values, names = decode_params(content)
            if len(names) != len(values):
                raise ValueError("it holds arrays without names, so they cannot be matched")
            arrays = dict(zip(names, values, strict=True))
        params = {
            bare_name(name): array
            for name, array in arrays.items()
            if not name.startswith(_TRAINING_STATE)
        }
        for name, array in params.items():
            if not np.isfinite(array).all():
                raise ValueError(f"array {name!r} holds NaN or infinity")
        has_graph = with_graph and GRAPH_KEY in metadata
        symbol = load_json(metadata[GRAPH_KEY]) if has_graph else None
        card = Card.decode(metadata[CARD_KEY]) if CARD_KEY in metadata else None
    graph_file, card_file = (Path(f"{_prefix(path)}{end}") for end in (GRAPH_SUFFIX, CARD_SUFFIX))
    if symbol is None and with_graph and graph_file.is_file():
        symbol = load(graph_file)
    if card is None and card_file.is_file():
        with blaming(card_file):
            card = Card.decode(card_file.read_bytes())
    files = tuple(file.resolve() for file in (path, graph_file) if file.is_file())
    return Found(params, symbol, card or Card(), files)


def _newer_if_different(first: Path, second: Path) -> Path:
    def contents(path: Path) -> list[bytes]:
        arrays = read_files(path, with_graph=False).params.values()
        return sorted(array.tobytes() for array in arrays)  # each format has its own names

    if contents(first) == contents(second):
        return first
    older, newer = sorted((second, first), key=lambda path: path.stat().st_mtime_ns)
    warn(
        f"{newer} and {older.name} hold different values. The first is newer, and was read; to "
        "choose, name the file"
    )
    return newer


def _prefix(path: Path) -> Path:
    return path.parent / _ARRAY_ENDING.sub("", path.name)

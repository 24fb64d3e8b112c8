"""Writing a tree of photos as MXNet's records."""

import contextlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.base.files import PathLike, writing_together
from workbench.base.notes import warn
from workbench.base.settings import check_range
from workbench.data.batches import Progress
from workbench.data.options import Options
from workbench.data.photos.checking import for_each, report_damage
from workbench.data.photos.geometry import scaled_size
from workbench.data.preprocess.holdout import Holdout
from workbench.data.sources.photos.folders import numbered_classes, read_labelling
from workbench.data.sources.photos.record_sets import CLASSES_SUFFIX, SUFFIXES
from workbench.formats import images
from workbench.formats.records import IRHeader, encode_record, pack


@dataclass(frozen=True)
class Packed:
    """What `pack_folder` wrote: the number of records in each `.rec` file, and what it left out."""

    counts: dict[Path, int]
    classes: list[str]
    notes: tuple[str, ...]


def pack_folder(
    folder: PathLike,
    prefix: PathLike,
    *,
    resize: int | None = None,
    quality: int = 95,
    val: float = 0,
    seed: int = 0,
    skip_damaged: bool = False,
    progress: Progress | None = None,
) -> Packed:
    """Turn photos into MXNet's records. A crash leaves all the files as they were, or all new.

    Args:
        folder: It has one folder of photos for each class.
        prefix: The files are PREFIX.rec, .idx, .lst and .classes.txt.
        resize: What the shorter side of each photo is scaled to.
        quality: That of the JPEGs, from 1 to 100.
        val: The fraction that goes into PREFIX-val.rec and its companions, as does the tree's own
            validation folder.
        seed: Decides the order of the records.
        skip_damaged: Whether to leave out photos that cannot be read.
        progress: A function `(what, done, total)` that is told how far it is.
    """
    check_range("resize", resize, at_least=1)
    check_range("quality", quality, at_least=1, at_most=100)
    check_range("val", val, at_least=0, below=1)
    root, stem = Path(folder).expanduser(), str(Path(prefix).expanduser()).removesuffix(".rec")
    tree = read_labelling(root, Options())
    classes, labels = numbered_classes(tree)
    is_held = np.array(tree.is_held)
    if val and is_held.any():
        raise ValueError(f"{root} has a validation folder of its own, so val does not apply")
    is_held = Holdout(val, seed).stratified(labels) if val else is_held
    order = np.random.default_rng(seed).permutation(len(labels)).tolist()

    def encode(place: int) -> bytes | str:
        file = tree.files[order[place]]
        try:
            return _as_mxnet_reads_it(file.read(-1), resize, quality)
        except (ValueError, OSError) as error:
            return f"{file.name}: {error}"

    records = [Path(f"{stem}{part}.rec") for part in ("", "-val")]
    written, target = records[: 1 + int(is_held.any())], records[0].parent
    names = [path.with_suffix(end).name for end in (*SUFFIXES, CLASSES_SUFFIX) for path in written]
    target.mkdir(parents=True, exist_ok=True)
    with writing_together(target, names) as staging, contextlib.ExitStack() as files:
        writers = [_Writer(staging / path.name, classes, files) for path in written]
        problems = []
        for number, encoded in zip(order, for_each(encode, len(order), progress), strict=True):
            if isinstance(encoded, str):
                problems.append(encoded)
            else:
                name = Path(tree.files[number].name).relative_to(root).as_posix()
                writers[int(is_held[number])].add(number, labels[number], name, encoded)
        notes = report_damage(problems, len(order), skip_damaged)
    if records[1] not in written and records[1].exists():
        warn(
            f"{records[1]} is from an earlier packing, so it may have other classes than "
            f"{records[0].name}, or share photos with it"
        )
    counts = {path: writer.count for path, writer in zip(written, writers, strict=True)}
    return Packed(counts, classes, (*tree.notes, *notes))


class _Writer:
    def __init__(self, path: Path, classes: list[str], files: contextlib.ExitStack) -> None:
        self.count = 0
        path.with_suffix(CLASSES_SUFFIX).write_bytes(b"".join(map(_line, classes)))
        self._records, self._index, self._list = (
            files.enter_context(path.with_suffix(end).open("wb")) for end in SUFFIXES
        )

    def add(self, key: int, label: int, name: str, image: bytes) -> None:
        self._index.write(_line(key, self._records.tell()))
        self._list.write(_line(key, f"{label:f}", name))
        self._records.write(encode_record(pack(IRHeader(0, label, key, 0), image)))
        self.count += 1


def _line(*fields: object) -> bytes:
    texts = (str(field).translate(dict.fromkeys(b"\t\r\n", " ")) for field in fields)
    return "\t".join(texts).encode(errors="replace") + b"\n"


def _as_mxnet_reads_it(content: bytes, resize: int | None, quality: int) -> bytes:
    """Upright and without transparency. JPEG stays JPEG, and the others become PNG. A file that
    needs no change is copied, which loses nothing."""
    from PIL import Image

    picture = images.open_picture(content)
    own = images.upright_size(picture)
    size = own if resize is None else scaled_size(own, resize, min(own))
    kind = "JPEG" if picture.format in ("JPEG", "MPO") else "PNG"
    is_plain = picture.mode in ("L", "RGB") and not picture.has_transparency_data
    is_ready = is_plain and picture.format == kind and images.orientation(picture) == 1
    shown = images.as_shown(picture, 1 if images.is_grey(picture) else 3, min(size))
    if is_ready and size == own:
        return content
    encoded = io.BytesIO()
    shown.resize(size[::-1], Image.Resampling.BICUBIC).save(encoded, kind, quality=quality)
    return encoded.getvalue()

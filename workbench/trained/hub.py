"""Pretrained weights from Hugging Face."""

import contextlib
import functools
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.base.settings import from_json
from workbench.data.intake import Intake
from workbench.data.photos.geometry import Geometry
from workbench.data.preprocess.scaling import Scaling
from workbench.export.card import Card
from workbench.formats.damage import blaming
from workbench.trained.fetching import CHUNK_BYTES, Progress, Report, watched

CONFIG, PREPROCESSING, _WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"

_REPOSITORY = re.compile(r"(timm/|facebook/dinov2-)[\w.-]+")

# The client's own settings, while any download has changed them.
_SETTINGS_LOCK, _USERS, _USUAL = threading.Lock(), list[None](), dict[str, object]()


def is_on_hub(source: object) -> bool:
    return (
        isinstance(source, str)
        and bool(_REPOSITORY.fullmatch(source))
        and not Path(source).exists()
    )


def download(repository: str, progress: Progress | None = None) -> Path:
    """The weights in Hugging Face's cache, with their configuration beside them."""
    import huggingface_hub

    configs = [CONFIG] if repository.startswith("timm/") else [CONFIG, PREPROCESSING]

    def fetch(name: str, report: Report) -> Path:
        how = {"tqdm_class": functools.partial(_Bar, report)} if progress else {}
        try:
            return Path(huggingface_hub.hf_hub_download(repository, name, **how))
        except Exception as error:  # the client has errors of its own, and of its HTTP library
            raise OSError(
                f"Could not download {repository}: {error}\nWith its {_WEIGHTS} and "
                f"{' and '.join(configs)} in a folder, give that folder instead."
            ) from None

    with _in_small_pieces() if progress else contextlib.nullcontext():
        for name in configs:
            watched(name, functools.partial(fetch, name), progress)
        return watched(_WEIGHTS, functools.partial(fetch, _WEIGHTS), progress)


@contextlib.contextmanager
def reading_config(path: Path, library: str) -> Iterator[None]:
    with blaming(path):
        try:
            yield
        except (KeyError, TypeError, ArithmeticError, RecursionError) as error:
            raise ValueError(f"it is no intact configuration of {library} ({error!r})") from None


def card_for(size: dict[str, Any], mean: Any, std: Any, classes: list[str] | None) -> Card:
    """For photos of that `size`. The hub's `mean` and `std` are for pixels from 0 to 1."""
    photos = from_json(Geometry, size)
    levels = {"mean": [255 * level for level in mean], "std": [255 * level for level in std]}
    return Card(classes, Intake(photos.shape, photos), photos.shape, from_json(Scaling, levels))


@contextlib.contextmanager
def _in_small_pieces() -> Iterator[None]:
    """Left alone, the client reports once in 10 MB, or leaves the file to Xet, which a report
    cannot stop. It has no argument for either."""
    from huggingface_hub import constants

    wanted = {"DOWNLOAD_CHUNK_SIZE": CHUNK_BYTES, "HF_HUB_DISABLE_XET": True}
    with _SETTINGS_LOCK:
        if not _USERS:
            _USUAL.update({name: getattr(constants, name, None) for name in wanted})
            vars(constants).update(wanted)
        _USERS.append(None)
    try:
        yield
    finally:
        with _SETTINGS_LOCK:
            _USERS.pop()
            if not _USERS:
                vars(constants).update(_USUAL)


class _Bar(contextlib.AbstractContextManager["_Bar"]):
    """The part of tqdm that the client uses."""

    def __init__(
        self, report: Report, total: int | None = None, initial: int = 0, **_: object
    ) -> None:
        self._report, self._done, self._total = report, initial, total
        self.update(0)

    def update(self, count: int) -> None:
        self._done += count
        self._report(self._done, self._total)

    def __exit__(self, *_: object) -> None:
        """Nothing is held open."""

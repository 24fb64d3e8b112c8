"""Weights of the timm library, from Hugging Face or from a folder."""

import contextlib
import functools
import json
import math
import re
import threading
from collections.abc import Iterator
from pathlib import Path

from workbench.base.settings import from_json
from workbench.data.intake import Intake
from workbench.data.photos.geometry import Geometry
from workbench.data.preprocess.scaling import Scaling
from workbench.export.card import Card
from workbench.formats.damage import blaming
from workbench.trained.fetching import CHUNK_BYTES, Progress, Report, watched

_REPOSITORY = re.compile(r"timm/[\w.-]+")
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"

# The client's own settings, while any download has changed them.
_SETTINGS_LOCK, _USERS, _USUAL = threading.Lock(), list[None](), dict[str, object]()


def is_on_hub(source: object) -> bool:
    return (
        isinstance(source, str)
        and bool(_REPOSITORY.fullmatch(source))
        and not Path(source).exists()
    )


def download(repository: str, progress: Progress | None = None) -> Path:
    """The weights in Hugging Face's cache, with their config.json beside them."""
    import huggingface_hub

    def fetch(name: str, report: Report) -> Path:
        how = {"tqdm_class": functools.partial(_Bar, report)} if progress else {}
        try:
            return Path(huggingface_hub.hf_hub_download(repository, name, **how))
        except Exception as error:  # the client has errors of its own, and of its HTTP library
            raise OSError(
                f"Could not download {repository}: {error}\nWith its {_WEIGHTS} and {_CONFIG} in "
                "a folder, give that folder instead."
            ) from None

    with _in_small_pieces() if progress else contextlib.nullcontext():
        watched(_CONFIG, functools.partial(fetch, _CONFIG), progress)
        return watched(_WEIGHTS, functools.partial(fetch, _WEIGHTS), progress)


def read_config(weights: Path) -> tuple[str, Card] | None:
    """The architecture's name, and how its inputs were prepared, if timm's config is beside."""
    path = weights.with_name(_CONFIG)
    if not path.is_file() or b'"pretrained_cfg"' not in (content := path.read_bytes()):
        return None
    with blaming(path):
        try:
            config = json.loads(content)
            inputs, names = config["pretrained_cfg"], config.get("label_names")
            size = {"shape": inputs["input_size"], "interpolation": inputs["interpolation"]}
            size["resize"] = math.floor(min(inputs["input_size"][1:]) / inputs["crop_pct"])
            photos = from_json(Geometry, size)
            levels = {key: [255 * level for level in inputs[key]] for key in ("mean", "std")}
            classes = list(map(str, names)) if names else None
            card = Card(
                classes, Intake(photos.shape, photos), photos.shape, from_json(Scaling, levels)
            )
            return str(config["architecture"]), card
        except (KeyError, TypeError, ArithmeticError, RecursionError) as error:
            raise ValueError(f"it is no intact configuration of timm ({error!r})") from None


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

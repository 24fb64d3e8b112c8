"""Weights of the timm library, from Hugging Face or from a folder."""

import json
import math
import re
from pathlib import Path

from workbench.base.settings import from_json
from workbench.data.intake import Intake
from workbench.data.photos.geometry import Geometry
from workbench.data.scaling import Scaling
from workbench.export.card import Card
from workbench.formats.damage import blaming

_REPOSITORY = re.compile(r"timm/[\w.-]+")
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"


def is_on_hub(source: object) -> bool:
    return (
        isinstance(source, str)
        and bool(_REPOSITORY.fullmatch(source))
        and not Path(source).exists()
    )


def download(repository: str) -> Path:
    """The weights in Hugging Face's cache, with their config.json beside them."""
    try:
        from huggingface_hub import hf_hub_download
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            f"Downloading {repository} needs Hugging Face's client: pip install huggingface_hub"
        ) from None
    try:
        _, weights = (hf_hub_download(repository, name) for name in (_CONFIG, _WEIGHTS))
    except Exception as error:  # the client has errors of its own, and of its HTTP library
        raise OSError(
            f"Could not download {repository}: {error}\nWith its {_WEIGHTS} and {_CONFIG} in a "
            "folder, give that folder instead."
        ) from None
    return Path(weights)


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

"""What timm's `config.json` tells of the weights beside it."""

import json
import math
from pathlib import Path

from workbench.export.card import Card
from workbench.trained.hub import CONFIG, card_for, reading_config


def read_config(weights: Path) -> tuple[str, Card] | None:
    """The architecture's name, and how its inputs were prepared, if timm's config is beside."""
    path = weights.with_name(CONFIG)
    if not path.is_file() or b'"pretrained_cfg"' not in (content := path.read_bytes()):
        return None
    with reading_config(path, "timm"):
        config = json.loads(content)
        inputs, names = config["pretrained_cfg"], config.get("label_names")
        size = {"shape": inputs["input_size"], "interpolation": inputs["interpolation"]}
        size["resize"] = math.floor(min(inputs["input_size"][1:]) / inputs["crop_pct"])
        classes = list(map(str, names)) if names else None
        return str(config["architecture"]), card_for(size, inputs["mean"], inputs["std"], classes)

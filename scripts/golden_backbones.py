"""Write the golden file for the pretrained networks, from timm and from transformers."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import numpy as np
import timm
import torch
import transformers

from golden import model_zoo, store


def resnet50():
    """From the photos themselves, through timm's own preprocessing."""
    network = timm.create_model(model_zoo.RESNET50.removeprefix("timm/"), pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    return {"logits": network(torch.stack(list(map(prepare, model_zoo.pictures())))).numpy()}


def dinov2():
    """The class token beside the patches' mean, which is what its own classifier takes. The photos
    are resized by Pillow, as they were when it was published."""
    network = transformers.AutoModel.from_pretrained(model_zoo.DINOV2).eval()
    prepare = transformers.AutoImageProcessor.from_pretrained(model_zoo.DINOV2, backend="pil")
    pixels = torch.tensor(np.array(prepare(model_zoo.pictures())["pixel_values"]))

    def features(x):
        tokens = network(x).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).numpy()

    return {"features": features(pixels), "of a part": features(pixels[..., :70, :112])}


if __name__ == "__main__":
    with torch.no_grad():
        store.save("backbones", {"resnet50": resnet50(), "dinov2": dinov2()})

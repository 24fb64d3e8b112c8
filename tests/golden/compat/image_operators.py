"""Resizing, preparing and recolouring images."""

import numpy as np

from golden.operators import cases, grid

MAPS, PHOTO = (2, 2, 5, 4), (6, 8, 3)
MODES = ["to_even_down", "to_even_up", "to_odd_down", "to_odd_up"]

SMOOTH_CASES = [
    *cases(
        "_contrib_BilinearResize2D",
        [MAPS],
        *grid(height=[1, 8], width=[3], align_corners=[True, False]),
        *grid(scale_height=[1.4], scale_width=[2.5], mode=["size", "odd_scale"]),
        *grid(mode=MODES),
    ),
    *cases("_contrib_BilinearResize2D", [MAPS, (2, 1, 3, 7)], {"mode": "like"}),
    *cases("_contrib_AdaptiveAvgPooling2D", [MAPS], {}, *grid(output_size=[3, (2, 6)])),
    *cases("_image_normalize", [(3, 2, 2)], {"mean": (1, 2, 3), "std": (2, 3, 4)}),
    *cases("_image_normalize", [(2, 1, 2, 2)], {"mean": 0.5, "std": 2}),
    *cases("_image_crop", [(2, 4, 5, 1)], {"x": 2, "y": 1, "width": 3, "height": 2}),
    *cases("_contrib_SyncBatchNorm", [MAPS], {"key": "a", "fix_gamma": False}, is_train=False),
]


def _predicting(name, shape, *variants):
    """For operators whose gradient MXNet lacks, or only pretends to have."""
    return cases(f"_image_{name}", [shape], *variants, is_train=False)


CASES = [
    *SMOOTH_CASES,
    *_predicting("to_tensor", PHOTO),
    *_predicting("to_tensor", (2, 2, 3, 1)),
    *_predicting("flip_left_right", PHOTO),
    *_predicting("flip_top_bottom", PHOTO),
    *_predicting("resize", PHOTO, *grid(size=[(3, 4), (11, 9), (5, 12)], interp=range(5))),
    *_predicting("resize", (2, 7, 4, 1), *grid(size=[3], keep_ratio=[False, True])),
]


def recolourings(mx):
    """Each factor is certain. MXNet's saturation takes its grey from the blue channel alone."""
    values, image = np.random.RandomState(0).uniform(0, 255, PHOTO), mx.nd.image
    values[0, :2] = [[9, 9, 9], [200, 200, 3]]
    photo, found = mx.nd.array(values), {}
    for factor in (0.3, 1.6):
        found[f"brightness {factor}"] = image.random_brightness(photo, factor, factor)
        found[f"contrast {factor}"] = image.random_contrast(photo, factor, factor)
        found[f"hue {factor}"] = image.random_hue(photo, factor, factor)
        found[f"bytes {factor}"] = image.random_brightness(photo.astype("uint8"), factor, factor)
    found["saturation"] = image.random_saturation(photo, 1, 1)
    found["lighting"] = image.adjust_lighting(photo, alpha=(0.1, -2, 3))
    found["no lighting"] = image.random_lighting(photo, 0)
    return {name: array.asnumpy() for name, array in found.items()}


def random_outcomes(mx):
    """What the random operators can give, rather than what they give once."""
    photo, image = mx.nd.arange(12).reshape((2, 2, 3)), mx.nd.image
    found = {
        name: np.unique([getattr(image, name)(photo).asnumpy() for _ in range(40)], axis=0)
        for name in ("random_flip_left_right", "random_flip_top_bottom")
    }
    jittered = image.random_color_jitter(photo + 1, 0.5, 0, 0, 0) / (photo + 1)
    return found | {"one factor": (jittered / jittered.mean()).asnumpy()}


SCRIPTS = [recolourings, random_outcomes]
_RANDOM = "brightness contrast saturation hue lighting color_jitter flip_left_right flip_top_bottom"
IN_SCRIPTS = ["_image_adjust_lighting", *(f"_image_random_{name}" for name in _RANDOM.split())]

"""Bringing a mask to the size of its photo."""

import numpy as np

from workbench.data.photos.geometry import Geometry


def fitted_mask(mask: np.ndarray, geometry: Geometry) -> np.ndarray:
    """Scaled and cropped as its photo is, but by nearest neighbours, so that no classes mix."""
    places = []
    for old, new, side in zip(
        mask.shape, geometry.covering(mask.shape), geometry.shape[1:], strict=True
    ):
        kept = round((new - side) / 2) + np.arange(side)
        places.append(((kept + 0.5) * old / new).astype(np.int64))
    return np.asarray(mask[np.ix_(*places)])

"""How raw inputs become samples. A run keeps this, so that it predicts without its data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from workbench.backend.arrays import Shape
from workbench.base.settings import check_range, from_json
from workbench.data import vocabulary
from workbench.data.columns import Schema
from workbench.data.labels import LabelType
from workbench.data.photos.geometry import Geometry, is_image
from workbench.data.vocabulary import Vocabulary

_NAMES = "text_columns", "tags"


@dataclass(frozen=True)
class Intake:
    shape: Shape  # of one sample
    photos: Geometry | None = None
    table: Schema | None = None
    label_type: LabelType = "text"
    largest: float | None = None  # about the largest magnitude in the training samples
    text: Vocabulary | None = None
    text_columns: tuple[str, ...] = ()  # if a table held the texts: theirs, and the label's
    tags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_range("Each side of the shape", min(self.shape, default=0), at_least=1)
        if self.photos and self.photos.shape != self.shape:
            raise ValueError(f"photos of shape {self.photos.shape} are no samples of {self.shape}")
        if self.table and not self.table.has_pixels and self.table.shape != self.shape:
            raise ValueError(f"the table's columns do not give samples of shape {self.shape}")

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Intake":
        photos = values["photos"] and from_json(Geometry, values["photos"])
        table = values["table"] and Schema.from_dict(values["table"])
        text = values.get("text") and vocabulary.from_dict(values["text"])
        rest = {key: value for key, value in values.items() if key not in _NAMES}
        names = {key: tuple(map(str, values.get(key, ()))) for key in _NAMES}
        parts = {"photos": photos, "table": table, "text": text}
        return replace(from_json(cls, rest | parts), **names)  # type: ignore[arg-type]

    def geometry(self) -> Geometry:
        """For photos that are given, whether or not the training samples were photos."""
        if self.photos is None and not is_image(self.shape):
            raise ValueError(f"These are photos, but each sample must have shape {self.shape}")
        return self.photos or Geometry(self.shape)

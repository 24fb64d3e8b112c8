"""Which photo has which label, and which of them validate."""

from dataclasses import dataclass, field
from typing import Any

from workbench.data.labels import LabelType
from workbench.data.photos.files import PhotoFile


@dataclass
class Labelling:
    """`labels` are the names of classes, or numbers to predict. `is_held` marks the photos of the
    source's own validation split."""

    files: list[PhotoFile] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)
    is_held: list[bool] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    column: str | None = None  # if the labels come from a table
    label_type: LabelType = "text"

    def add(self, file: PhotoFile, label: Any, is_held: bool) -> None:
        self.files.append(file)
        self.labels.append(label)
        self.is_held.append(is_held)

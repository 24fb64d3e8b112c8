"""How a table is written."""

import dataclasses
from typing import Literal


@dataclasses.dataclass(frozen=True)
class Dialect:
    """Whatever is None is detected."""

    header: bool | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None

"""How a table is written."""

import dataclasses
from typing import Literal


@dataclasses.dataclass(frozen=True)
class Dialect:
    """Whatever is None is detected. With `as_is`, no row is set aside, and no cell mended.
    `usual_encoding` is that of the table that a model was trained on."""

    header: bool | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    as_is: bool = False
    usual_encoding: str | None = None

"""How a table is written."""

import dataclasses
from typing import Literal


@dataclasses.dataclass(frozen=True)
class Dialect:
    """Whatever is None is detected. With `as_is`, no row is set aside, and no cell mended.

    The `usual_` ones are those of the table that a model was trained on. Each holds unless this
    table shows that it is written otherwise.
    """

    header: bool | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    as_is: bool = False
    usual_encoding: str | None = None
    usual_header: bool | None = None
    usual_separator: str | None = None
    usual_sheet: str | None = None

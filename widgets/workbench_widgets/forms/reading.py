"""The choices for how a table's file is written, for training and for predicting."""

from typing import Any

from workbench_widgets.forms.fields import YES_OR_NO

READING: dict[str, dict[Any, str] | None] = {
    "header": YES_OR_NO,
    "separator": {
        None: "auto",
        ",": "comma",
        ";": "semicolon",
        "\t": "tab",
        "|": "bar",
        " ": "space",
    },
    "decimal": {None: "auto", ".": "point", ",": "comma"},
    "day_first": YES_OR_NO,
    "as_is": {None: "no", True: "yes"},
    "encoding": None,
    "sheet": None,
}
"""For each argument of `datasets.load`, its menu's words by value, or None if it is typed."""

"""Users' texts, with their spaces and line breaks."""

from workbench_widgets.markup.nodes import Child, Node, h

_NAMES = {" ": "space", "\n": "line break", "\t": "tab"}


def passage(*parts: Child) -> Node:
    return h("div.wb-passage", parts, dir="auto")


def character(text: str) -> str:
    """One that could not be seen by itself gets a name."""
    if len(text) != 1 or text in _NAMES:
        return _NAMES.get(text, text)
    return text if text.isprintable() else f"U+{ord(text):04X}"

"""What the form's fields do not tell: the settings that have no field on show, and how the form
differs from the run."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from workbench_widgets.core import settings
from workbench_widgets.core.workspace import Workspace
from workbench_widgets.forms.lesson import Lesson
from workbench_widgets.markup import labels, words
from workbench_widgets.markup.elements import button, muted, row
from workbench_widgets.markup.nodes import Child, h

_MOST_LINES = 4


def also_set(workspace: Workspace, drawn: Collection[str], lesson: Lesson) -> Child:
    """Each setting that is not at its default and has no field on show, with a button to clear
    it. A lesson's hidden values stay hidden."""
    values, draft = workspace.draft.values, workspace.draft
    keys = [key for key in settings.unusual(values) if key not in drawn and not lesson.hides(key)]

    def chip(key: str) -> Child:
        label, told = labels.label(key), words.value(values[key])
        clear = partial(draft.edit, key, settings.default_of(key, settings.described(values)))
        cross = button("×", clear, look="icon", about=key, aria_label=f"Clear {label}")
        return h("span.wb-chip", h("span", f"{label}: {told}", title=told), cross)

    listed = _heads(dict.fromkeys(keys))
    return h("div.wb-chips", muted("Also set"), map(chip, listed)) if listed else None


def difference(workspace: Workspace) -> Child:
    """The edits, and what can be done with them."""
    run, draft = workspace.run, workspace.draft
    if run is None:
        return None
    edits, pinned = draft.marked, draft.for_new_run()
    kept = {key: value for key, value in pinned.items() if value != draft.values.get(key)}
    lesson = (
        muted(f"A new run takes this lesson's {labels.listed(_heads(kept))}.") if kept else None
    )
    if not (edits or draft.typos):
        return lesson
    lines = [_line(key, draft.base, draft.values) for key in _heads(edits)]
    rest = len(lines) - _MOST_LINES
    shown = lines if rest <= 1 else [*lines[:_MOST_LINES], f"And {rest} more, marked above"]
    obstacle, is_free = workspace.obstacle, not (workspace.is_busy or draft.typos)

    def offer(label: str, call: Callable[[], object], look: str, *names: str) -> Child:
        return button(label, call if is_free else None, look=look, about="edits", names=names)

    if run.state == "finished":
        apply = offer(
            "Apply and go on", lambda: workspace.apply().start(), "primary", "Apply", "Steer"
        )
    else:
        apply = offer("Apply to this run", workspace.apply, "primary", "Apply", "Steer")
    start = offer(
        "Start new run", workspace.start_new, "primary" if obstacle else "button", "Start"
    )
    buttons = row(None if obstacle else apply, start if workspace.has_form else None)
    reason = muted(obstacle) if obstacle else None
    told = h("div.wb-grow", (h("div", line) for line in shown), reason, role="status")
    undo = button("Undo", draft.undo, look="link")
    return h(
        "div.wb-difference", row(told, undo), lesson, buttons, aria_label="Changes", role="group"
    )


def _heads(values: dict[str, Any]) -> dict[str, Any]:
    """Another optimizer, say, implies other settings of its own."""
    return {
        k: v
        for k, v in values.items()
        if k.partition(".")[0] == k or k.partition(".")[0] not in values
    }


def _line(key: str, base: settings.Values, values: settings.Values) -> str:
    def told(own: settings.Values) -> str:
        value = settings.in_effect(key, own)
        is_number = isinstance(value, float)
        return words.exact(value) if is_number else words.shortened(words.value(value), 60)

    before, after = told(base), told(values)
    change = f"{before} → {after}" if before != after else f"{after}, changed"
    return f"{labels.label(key)}: {change}"

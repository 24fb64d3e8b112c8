"""One field for each setting of the draft."""

from collections.abc import Iterable, Mapping
from typing import Any

import workbench as wb
from workbench_widgets.core import settings
from workbench_widgets.core.losses import OwnLoss
from workbench_widgets.core.workspace import Workspace
from workbench_widgets.forms.lesson import Lesson
from workbench_widgets.markup import labels, messages, words
from workbench_widgets.markup.elements import alert, menu, muted, text_box, tick_box
from workbench_widgets.markup.nodes import Child, Node, h

YES_OR_NO: dict[Any, str] = {None: "auto", True: "yes", False: "no"}
_KINDS = settings.REGISTRIES | {
    "data": "dataset",
    "data.task": "task",
    "recipe": "recipe",
    "loss": "loss",
}


class Form:
    """Draws the fields for one frame, and notes which. While `is_folded`, it leaves out all but
    those that a lesson picks and those with an error."""

    def __init__(self, workspace: Workspace, lesson: Lesson) -> None:
        self.workspace, self.lesson, self.draft = workspace, lesson, workspace.draft
        self.values, self.known = self.draft.values, settings.described(self.draft.values)
        self.edits = self.draft.marked if workspace.run else {}
        self.errors = {k: messages.reworded(t.message, [k]) for k, t in self.draft.typos.items()}
        if (message := workspace.message) and message.key:
            self.errors[message.key] = message.text
        self.drawn: set[str] = set()
        self.told: set[str] = set()
        self.is_folded = self.has_folded = False

    def shows(self, key: str, *other_names: str) -> bool:
        if self.lesson.hides(key, *other_names):
            return False
        if self.is_folded and not (self.lesson.picks(key, *other_names) or key in self.errors):
            self.has_folded = True
            return False
        self.drawn.add(key)
        return True

    def error(self, key: str) -> str:
        """Whoever asks shows it, so that it is not told again elsewhere."""
        self.told.add(key)
        return self.errors.get(key, "")

    def field(
        self,
        key: str,
        options: Mapping[Any, str] | None = None,
        *,
        placeholder: str = "",
        is_wide: bool = False,
        is_titled: bool = False,
        cannot_count: str = "",
        beside: Child = None,
    ) -> Node | None:
        """A menu of `options`, or else the control that suits the setting's type.

        With `is_titled`, its section's title is its label. A field that `cannot_count` says why,
        and is disabled unless it has a value to take back.
        """
        if not self.shows(key):
            return None
        label, error = labels.label(key), self.error(key)
        help = self._help(key)
        is_unset = self.values.get(key) == settings.default_of(key, self.known)
        how = {
            "disabled": bool(cannot_count and is_unset),
            "aria_invalid": "true" if error else None,
            "aria_description": " ".join(filter(None, (error, cannot_count, help))),
        }
        look = ".wb-wide" * (is_wide or is_titled or bool(error)) + ".wb-edited" * (
            key in self.edits
        )
        return h(
            f"div.wb-field{look}",
            None if is_titled else h("span.wb-label", h("span", label), beside),
            self._control(key, options, placeholder, how),
            alert(error),
            muted(cannot_count) if cannot_count else None,
            h("div.wb-help", help, aria_hidden="true"),
            key=key,
            title=help,
        )

    def choice(self, head: str, unset: str = "", **how: Any) -> Node | None:
        """A menu of a registry's entries. `unset` is the word for none of them, if that is one."""
        names: dict[Any, str] = {None: unset} if unset else {}
        return self.field(head, names | {name: name for name in wb.catalog(_KINDS[head])}, **how)

    def settings_of(self, prefix: str, but: Iterable[str] = ()) -> list[Node | None]:
        """The fields of whatever `prefix` chooses."""
        names = [name for name in settings.under(prefix, self.known) if name not in but]
        return [self.field(f"{prefix}.{name}") for name in names]

    def _control(
        self, key: str, options: Mapping[Any, str] | None, placeholder: str, how: dict[str, Any]
    ) -> Node:
        label, value, setting = labels.label(key), self.values.get(key), self.known.get(key)
        if options is None and setting and setting.choices:
            options = {None: "none"} if setting.allows_none else {}
            options |= {choice: str(choice) for choice in setting.choices}
        if options is not None:
            return self._menu(key, options, how)
        if setting and setting.type is bool:
            return tick_box(label, bool(value), lambda tick: self.draft.edit(key, tick), **how)
        shown = settings.in_effect(key, self.values)
        text = self.draft.typos[key].text if key in self.draft.typos else words.exact(shown)
        usual = "required" if setting and setting.required else "none"
        return text_box(
            label,
            text,
            lambda typed: self.draft.type(key, typed),
            placeholder=placeholder or usual,
            **how,
        )

    def _menu(self, key: str, options: Mapping[Any, str], how: dict[str, Any]) -> Node:
        """It also has the run's value and the form's, whatever they are."""
        values, texts = list(options), list(options.values())
        before = self.draft.base.get(key)
        stays = key in self.edits or isinstance(before, OwnLoss)  # no menu would have that again
        for own in (before if stays else None, self.values.get(key)):
            if own not in values and own is not None:
                text = words.value(own)
                values, texts = [*values, own], [*texts, text + ", as it was" * (text in texts)]
        shown = settings.AUTO if key == "model" and self.draft.is_auto else self.values.get(key)
        chosen = values.index(shown) if shown in values else None
        return menu(
            labels.label(key),
            dict(enumerate(texts)),
            chosen,
            lambda place: self.draft.edit(key, values[place]),
            **how,
        )

    def _help(self, key: str) -> str:
        """With what the registry says of the chosen entry."""
        kind, name = _KINDS.get(key), self.values.get(key)
        entry = wb.catalog(kind).get(name) if kind and isinstance(name, str) else None
        return f"{labels.help_for(key)} {entry.summary if entry else ''}".strip()


def grid(*fields: Child) -> Node | None:
    made = h("div.wb-form", fields)
    return made if made.children else None


def group(heading: str, *content: Child) -> Node | None:
    """Fields under a small heading, if there are any."""
    body = h("div.wb-stack", content)
    return (
        h("div.wb-stack", h("div.wb-subtitle", heading), body, key=heading)
        if body.children
        else None
    )

"""What the form shows, and how that differs from the run on show."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import workbench as wb
from workbench_widgets.core import notebook, settings
from workbench_widgets.core.parsing import parsed
from workbench_widgets.core.settings import (
    AUTO,
    FROM_FILE,
    REGISTRIES,
    Values,
    completed,
    is_about_data,
)

_HEADS = "data", "data.path", "start", *REGISTRIES


class Typo(NamedTuple):
    text: str
    message: str


class Draft:
    """`base` has the settings of the run on show, and `values` those that the form shows.

    Both are replaced and never changed, so any thread may read them. `typos` has what was typed
    and could not be read. While `follows_data` holds, the data decides the network. It never stands
    as "auto" among the values: that only fills them in.
    """

    def __init__(self, base: Mapping[str, Any], is_hidden: Callable[[str], bool]) -> None:
        self._asks_for_auto = self._asked_for_auto = base.get("model") == AUTO
        base = {key: value for key, value in base.items() if (key, value) != ("model", AUTO)}
        self.base = self.values = completed(base)
        self.typos: dict[str, Typo] = {}
        self._presets_model = "model" in base
        self.follows_data = self._followed_data = not self._presets_model
        self.is_hidden, self._lock = is_hidden, threading.RLock()
        # These take the same edits, but no other run's settings: a lesson's hidden values.
        self._own_base = self._own = self.base
        self._data_before_recipe: Values = {}
        self._preset = frozenset(base)
        self._stated = set(base)  # the keys that a lesson or the user has set
        self._suggested: Values = {}
        self._moved: set[str] = set()  # by suggestions, and not chosen since
        self._undone: list[settings.Held] = []  # a variable's new value, which was not wanted

    @property
    def edits(self) -> Values:
        """The difference, as the values that the form has."""
        return _differing(self.values, self.base)

    @property
    def marked(self) -> Values:
        """The edits, and the open settings that come out otherwise because of them."""
        values, base, edits = self.values, self.base, self.edits
        open_keys = settings.SHORTCUTS.values() if "optimizer" in edits else ()
        now = {key: settings.in_effect(key, values) for key in open_keys if key in values}
        return edits | {
            k: v for k, v in now.items() if v != settings.in_effect(k, base) and k in base
        }

    @property
    def is_auto(self) -> bool:
        """Whether "auto" fills in what nobody has chosen. For data of one's own it does unasked."""
        values = self.values
        is_own = isinstance(values["data"], settings.Held) or values["data"] == settings.OWN_FILE
        has_own_start = values.get("start") not in (None, self._suggested.get("start"))
        return self.follows_data and (is_own or self._asks_for_auto) and not has_own_start

    def checked(self) -> Values:
        """`values`, unless something that was typed could not be read."""
        for key, typo in self.typos.items():
            raise settings.SettingError(key, typo.message)
        return self.values

    def for_new_run(self) -> Values:
        """`values`, with the lesson's own for all that it hides."""
        values, own = self.values, self._own
        for key in sorted(_differing(own, values), key=len):
            heads = [head for head in _HEADS if _depends(key, head)]
            is_pinned = self.is_hidden(key) and not (key == "model" and self.follows_data)
            if is_pinned and all(values.get(head) == own.get(head) for head in heads):
                values = _with(values, own, key, own.get(key))
        return values

    def edit(self, key: str, value: Any) -> None:
        with self._lock:
            if key == "model" and self.values.get("recipe") and not self.is_hidden("recipe"):
                self.edit("recipe", None)
            if key == "recipe":
                self._choose_recipe(value)
                return
            if (key, value) == ("model", AUTO):
                self._choose_auto()
                return
            if key in ("model", "start") and self.is_auto:
                self.suggest({}, self.values)
            self._put(key, value)
            self.typos = {k: t for k, t in self.typos.items() if k != key and not _depends(k, key)}
            self._stated.add(key)
            self._moved.discard(key)
            while self._moved and is_about_data(key) and not _of_data(self.edits):
                # The run's own data is back, so these go back too.
                self._moved.remove(moved := min(self._moved, key=len))
                self._put(moved, self.base.get(moved))
            if key == "model":
                self.follows_data = self._asks_for_auto = False
                if value == "autoencoder":  # it can learn nothing else
                    self.edit("data.task", "reconstruction")
            elif key == "data.task":
                self._drop_what_the_task_lacks(value)
            elif key == "data" and value != self.base["data"]:
                self.edit("data.labels", notebook.likely_labels(value))
            elif key == "start":
                self.follows_data = bool(value) or self.values["model"] == FROM_FILE
                if not value:
                    self.edit("new_head", None)
                    self.edit(
                        "frozen", [name for name in self.values["frozen"] if name != "loaded"]
                    )

    def type(self, key: str, text: str) -> None:
        try:
            value = parsed(key, text, self.values)
            is_as_it_was = self.base.get(key) is None and value == settings.derived(key, self.base)
            is_same_rule = self.base["optimizer"] == self.values["optimizer"]
            self.edit(key, None if is_as_it_was and is_same_rule else value)
        except ValueError as error:
            self.typos = self.typos | {key: Typo(text, str(error))}

    def suggest_model(self, model: str) -> None:
        """Take the network that suits the data, unless the user has chosen one."""
        with self._lock:
            if self.follows_data and model != self.values["model"]:
                self._put("model", model)

    def suggest(self, usual: Values, seen: Values) -> None:
        """Take what suits the data that was `seen`, for the settings that nobody has chosen. Those
        that only an earlier suggestion had go back to their defaults."""
        with self._lock:
            if _of_data(seen) != _of_data(self.values) or self.values.get("recipe"):
                return
            before, self._suggested = self._suggested, dict(usual)
            for key in sorted((before | usual).keys() - self._stated, key=len):
                now = self.values.get(key)
                default = settings.default_of(key, settings.described(self.values))
                is_open = self.is_auto or now in (default, before.get(key, default))
                if is_open and (value := usual.get(key, default)) != now:
                    self._put(key, value)
                    self._moved.add(key)

    def undo(self) -> None:
        with self._lock:
            self._undone = [v for v in self.edits.values() if isinstance(v, settings.Held)]
            self.values, self._own, self.typos = self.base, self._own_base, {}
            self.follows_data, self._asks_for_auto = self._followed_data, self._asked_for_auto

    def rebase(self, base: Mapping[str, Any], edited_since: Values | None = None) -> None:
        """Take a run's settings. Those fields stay that differ from `edited_since`, which by
        default is the base before."""
        with self._lock:
            edits = _differing(self.values, self.base if edited_since is None else edited_since)
            self.base = values = completed(base)
            for key in sorted(edits, key=len):
                values = _with(values, self.values, key, edits[key])
            self.values = values

    def commit(self) -> None:
        """The edits have reached a run, so `undo` no longer goes back beyond them."""
        self._own_base, self._followed_data = self._own, self.follows_data
        self._asked_for_auto = self._asks_for_auto

    @property
    def awaits_auto(self) -> bool:
        """Whether "auto" has been chosen since the run on show was."""
        return self._asks_for_auto and not self._asked_for_auto

    def replace(self, base: Mapping[str, Any], follows_data: bool) -> None:
        """Show another run's settings, without any edits."""
        with self._lock:
            follows_data &= not (self._presets_model and self.is_hidden("model"))
            self.base = self.values = completed(base)
            self._followed_data = follows_data
            if not follows_data:  # so whatever it has was chosen, and no other data undoes that
                self._suggested = {}
            self.undo()

    def catch_up(self, renewed: Callable[[Any], Any]) -> None:
        """After a cell, which may have registered an entry anew or rebound a variable."""

        def current(value: Any) -> Any:
            return value if (new := renewed(value)) in self._undone else new

        with self._lock:
            self.base = completed(self.base)
            self._change(lambda values, _: {key: current(v) for key, v in values.items()})

    def _put(self, key: str, value: Any) -> None:
        self._change(lambda values, base: _with(values, base, key, value))

    def _choose_auto(self) -> None:
        """It then decides all over again, but for what a lesson has set."""
        if self.values.get("start"):
            self.edit("start", None)
        self._stated = {key for key in self._stated if key in self._preset or is_about_data(key)}
        self._stated -= {"model", "start", *(key for key in self._stated if _depends(key, "model"))}
        self.follows_data = self._asks_for_auto = True

    def _drop_what_the_task_lacks(self, task: str | None) -> None:
        if task != "multilabel" and isinstance(self.values.get("data.label"), list):
            self.edit("data.label", None)
        if task not in (None, "language", "text", "forecast") and self.values.get("data.context"):
            self.edit("data.context", None)
        if task != "forecast" and self.values.get("data.horizon"):
            self.edit("data.horizon", None)

    def _change(self, change: Callable[[Values, Values], Values]) -> None:
        self.values = completed(change(self.values, self.base))
        self._own = completed(change(self._own, self._own_base))

    def _choose_recipe(self, name: str | None) -> None:
        """It sets everything but the data, and that too if it has its own."""
        recipe = wb.zoo.recipe(name) if name else {}
        data = self._data_before_recipe or _of_data(self.values)
        self._data_before_recipe = data if "data" in recipe else {}
        data = {"data": recipe["data"]} if "data" in recipe else data

        def with_recipe(values: Values, base: Values) -> Values:
            if name == base.get("recipe"):
                usual = base
            else:
                usual = settings.from_arguments(recipe) if name else _without_recipe(base)
            return (
                {k: v for k, v in usual.items() if not is_about_data(k)} | data | {"recipe": name}
            )

        self._change(with_recipe)
        self._moved.clear()
        self._suggested, self._asks_for_auto = {}, False
        self.typos = {}
        is_back = name == self.base.get("recipe")
        self.follows_data = self._followed_data if is_back else name is None


def _differing(values: Values, base: Values) -> Values:
    return {key: values.get(key) for key in values | base if values.get(key) != base.get(key)}


def _without_recipe(values: Values) -> Values:
    """What was set beside the recipe stays."""
    own = settings.from_arguments(wb.zoo.recipe(values["recipe"]))
    usual = completed({})
    for key in sorted(own, key=len, reverse=True):
        if values.get(key) == own[key]:
            values = _with(values, usual, key, settings.default_of(key, settings.described(values)))
    return values


def _of_data(values: Values) -> Values:
    return {key: value for key, value in values.items() if is_about_data(key)}


def _depends(key: str, head: str) -> bool:
    """Whether `key` is a setting of whatever `head` chooses."""
    if head == "data.path":
        return key.startswith("data.") and key != head
    return key.startswith(f"{head}.") or (head, key) == ("optimizer", "momentum")


def _with(values: Values, base: Values, key: str, value: Any) -> Values:
    """Another choice drops the settings of the one before. The base's choice has them back."""
    if key in _HEADS and value != values.get(key):
        values = {k: v for k, v in values.items() if not _depends(k, key)}
        if value == base.get(key):
            values |= {k: v for k, v in base.items() if _depends(k, key)}
    return completed(values | {key: value})

"""The engine's messages, with the panels' controls in place of Python's names."""

import re
from collections.abc import Collection

from workbench_widgets.markup import labels, words

# Advice that only Python can follow, and what it comes to on screen.
_PHRASES = {
    r" \(--[a-z-]+[^)]*\)": "",
    r"Pass the original to Run\.open\(dir, data=\.\.\.\)": "Put the original back",
    r"use Run\.open\(dir, data=\.\.\.\)": "put it back, or choose it for a new run",
    r"pass it: Run\.open\(dir, loss=\.\.\.\)": "pass it: Workbench(wb.Run.open(dir, loss=...))",
    r", with datasets\.load\(\.\.\., label=\)": "",
    r"Give a block or a Symbol that": "Define a Block or a Symbol in a cell, and choose one that",
    r"load the data with drop=": "set its menu under the data's details to “left out”",
    r"was given in memory, so pass it again: Run\.open\(dir, data=\.\.\.\)": (
        "was in memory. Run the cell that defines it, and then press “Try again” under Data"
    ),
    r"give it to Run\b": "use “Start from” under the model's details",
    r"\btypes= can": "Its menu under “Columns” can",
    r"\bnum_hidden must": "The number of units must",
    r"^trials must": "“Trials” must",
    r"=True or False": "=yes or no",
}
_CHOICES = {"True": "yes", "False": "no"}
_TASKS = {"True": "“a quantity”", "False": "“classes”"}
_OTHER_NAMES = {"learning_rate": "lr", "regression": "data.task"}
_STEERING = re.compile(r"run\.set\((\w+)=\.\.\.\)")
# An argument's name, perhaps with a verb before it and "=value" after it.
_MENTION = re.compile(
    r"""(?<![\w'"/\\.“-])(?<!dir, )(?!loss=\.\.\.)((?:[Pp]ass|[Gg]ive) )?([a-z][a-z_\d]*)"""
    r"""(?:(=)("[^"]*"|'[^']*'|[\w.…]*\w)?)?(?![\w'"/\\])"""
)
_AFTER_A_SUBJECT = " must ", " is for ", " needs ", " only makes "


def reworded(message: str, among: Collection[str] = ()) -> str:
    return blamed(message, among)[1]


def blamed(message: str, among: Collection[str] = ()) -> tuple[str | None, str]:
    """The key of the setting that it is about, if any, and the message reworded. Where several
    keys share a name, one `among` these is meant."""
    known = [*(key for key in labels.all_keys() if key[0] != "."), *among]
    ordered = sorted(known, key=lambda key: (key in among, -len(key)))  # the last one counts
    by_name = {key.rpartition(".")[2]: key for key in ordered} | _OTHER_NAMES
    for phrase, replacement in _PHRASES.items():
        message = re.sub(phrase, replacement, message)
    message = _STEERING.sub(lambda call: f"change “{labels.label(call[1])}”", message)
    keys: list[str] = []

    def relabelled(mention: re.Match[str]) -> str:
        verb, name, equals, value = mention.groups("")
        if name.startswith(("val_", "train_")) and not equals:
            return f"{verb}the {words.in_sentence(words.metric_title(name))}"
        is_subject = message.startswith(_AFTER_A_SUBJECT, mention.end())
        if name not in by_name or not (equals or is_subject or "_" in name):
            return mention[0]
        keys.append(by_name[name])
        label = f"“{labels.label(by_name[name])}”"
        value = (_TASKS if name == "regression" else _CHOICES).get(value, value)
        if not value:
            return verb + label
        if verb:
            return f"{'Set' if verb.istitle() else 'set'} {label} to {value}"
        return f"{label} set to {value}"

    told = _MENTION.sub(relabelled, message)
    return next(iter(keys), None), re.sub(r"^[\w-]+: (?=“)", "", told)

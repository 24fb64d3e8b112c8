"""The names that published datasets give to their splits."""

import re
from collections.abc import Iterable

TRAINING = "train"
ROLES = {
    TRAINING: ("train", "training"),
    "val": ("val", "valid", "validation", "dev", "eval", "evaluation"),
    "test": ("test", "testing"),
}
"""With the words for each. Of the splits beside training, the earlier is the one to validate on."""

_PLAIN_NAMES = "train", "training", "val", "valid", "validation", "dev", "test", "testing"
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FILLERS = re.compile(r"(data|sets?|images?|imgs?|labels?)*$")


def role_of(name: str) -> str | None:
    """Of a name such as "Training Set", "seg_test" or "val2017"."""
    words = {_FILLERS.sub("", word.lower()) for word in _WORDS.findall(name)}
    roles = [role for role, own in ROLES.items() if words.intersection(own)]
    return roles[0] if len(roles) == 1 else None


def is_plain_role(name: str) -> bool:
    return name.lower() in _PLAIN_NAMES


def in_order_of_use(names: Iterable[str]) -> list[str]:
    """Those that name a split, training first. Within a role, a plain name comes first."""

    def rank(name: str) -> tuple[int, int, str]:
        place = _PLAIN_NAMES.index(name.lower()) if is_plain_role(name) else len(_PLAIN_NAMES)
        return list(ROLES).index(role_of(name) or TRAINING), place, name

    return sorted(filter(role_of, set(names)), key=rank)

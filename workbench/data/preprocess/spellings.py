"""Names of classes and categories that are spelt almost alike."""

import unicodedata
from collections.abc import Iterable

from workbench.base.notes import Caution


def without_zeros(code: str) -> str:
    """As a spreadsheet saves a code such as 007."""
    return (code.lstrip("0") or "0") if code.isdecimal() else code


def respelt(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """Each name as `known` has it, where just one differs from it only in leading zeros."""
    spellings: dict[str, list[str]] = {}
    for name in known:
        spellings.setdefault(without_zeros(name), []).append(name)
    choices = ((name, spellings.get(without_zeros(name), ())) for name in names)
    return [found[0] if len(found) == 1 else name for name, found in choices]


def spelling_doubts(subject: str, names: Iterable[str]) -> list[str]:
    pair = _look_alikes(names)
    return (
        [Caution(f"Check {subject}: {pair[0]!r} and {pair[1]!r} count as different.")]
        if pair
        else []
    )


def _look_alikes(names: Iterable[str]) -> tuple[str, str] | None:
    """Two that differ only in case, width, spacing, leading zeros, quotes or a full stop. Single
    letters may mean to."""
    seen: dict[str, str] = {}
    for name in names:
        gist = "".join(unicodedata.normalize("NFKC", name).casefold().split()).strip('"')
        gist = without_zeros(gist.removesuffix("."))
        if (len(gist) > 1 or gist.isdecimal()) and seen.setdefault(gist, name) != name:
            return seen[gist], name
    return None

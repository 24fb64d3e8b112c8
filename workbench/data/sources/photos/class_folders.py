"""Photos in one folder for each class, perhaps within one for each split."""

from collections.abc import Collection, Mapping

from workbench.base.notes import Caution, left_out
from workbench.data.sources.photos.labelling import Labelling
from workbench.data.sources.photos.listing import Files, Place
from workbench.data.sources.photos.split_names import (
    TRAINING,
    in_order_of_use,
    is_plain_role,
    role_of,
)

Labels = dict[Place, str]
Shortened = Mapping[Place, Place]
"""Whole places, by what is left of them below some folder."""


def by_folders(photos: Files, as_is: bool, what: str = "photos") -> Labelling:
    """With `as_is`, only a plain name such as "train" makes a split, and each folder within is a
    class."""
    inside = _without_wrappers({place: place for place in photos})
    splits = _plain_splits(inside) if as_is else _splits(inside)
    training, held = splits or (_classes(inside), {})
    labelling, labels = Labelling(), training | held
    if splits is None and len(shared := _shared_folders(inside)) > 1:
        labelling.notes.append(
            Caution(
                f"Check the classes {sorted(set(labels.values()))[:10]}: each has the folders "
                f"{shared[:10]}. If those are the classes or the splits, load one folder, with "
                "another as val."
            )
        )
    for place, file in photos.items():
        if place in labels:
            labelling.add(file, labels[place], place in held)
    if outside := ["/".join(short) for short, place in inside.items() if place not in labels]:
        labelling.notes.append(left_out(f"{what} outside the class folders that are used", outside))
    return labelling


def _splits(inside: Shortened) -> tuple[Labels, Labels] | None:
    """The training and the validation photos, if there is a folder for training."""
    tops = in_order_of_use(short[0] for short in inside if len(short) > 1)
    others = [top for top in tops if role_of(top) != TRAINING]
    # Without other splits beside it, "train station" is a class.
    if not (tops and role_of(tops[0]) == TRAINING and (others or is_plain_role(tops[0]))):
        return None
    training = _classes(_without_wrappers(_below(inside, tops[0])))
    names = set(training.values())
    candidates = (_classes(_without_wrappers(_below(inside, top), names)) for top in others)
    # A test set without labels may still lie in a folder, such as "unknown".
    held = next((found for found in candidates if _share_a_class(found, training)), {})
    return (training, held) if training else None


def _plain_splits(inside: Shortened) -> tuple[Labels, Labels] | None:
    tops = in_order_of_use(s[0] for s in inside if len(s) > 2 and is_plain_role(s[0]))
    if not tops or role_of(tops[0]) != TRAINING:
        return None
    held = next((top for top in tops if role_of(top) != TRAINING), "")
    return _classes(_below(inside, tops[0])), _classes(_below(inside, held))


def _shared_folders(places: Shortened) -> list[str]:
    """Those that every one of several top folders has."""
    below: dict[str, set[str]] = {short[0]: set() for short in places if len(short) > 1}
    for short in places:
        if len(short) > 2:
            below[short[0]].add(short[1])
    return sorted(set.intersection(*below.values())) if len(below) > 1 else []


def _below(places: Shortened, top: str) -> Shortened:
    return {short[1:]: place for short, place in places.items() if short[0].lower() == top.lower()}


def _classes(places: Shortened) -> Labels:
    return {place: short[0] for short, place in places.items() if len(short) > 1}


def _share_a_class(first: Labels, second: Labels) -> bool:
    return not set(map(str.casefold, first.values())).isdisjoint(map(str.casefold, second.values()))


def _without_wrappers(places: Shortened, classes: Collection[str] = ()) -> Shortened:
    """Archives tend to wrap everything in one more folder."""
    while len(tops := {short[0] for short in places}) == 1 and tops.isdisjoint(classes):
        if all(len(short) <= 2 for short in places):
            break
        places = _below(places, tops.pop())
    return places

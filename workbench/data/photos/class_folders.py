"""Photos in one folder for each class, perhaps within one for each split."""

from collections.abc import Collection, Mapping

from workbench.base.notes import left_out
from workbench.data.photos.labelling import Labelling
from workbench.data.photos.listing import Files, Place
from workbench.data.photos.split_names import TRAINING, in_order_of_use, is_plain_role, role_of

Shortened = Mapping[Place, Place]
"""Whole places, by what is left of them below some folder."""


def by_folders(photos: Files, as_is: bool) -> Labelling:
    """With `as_is`, only a plain name such as "train" makes a split."""
    inside = _without_wrappers({place: place for place in photos})
    tops = in_order_of_use(short[0] for short in inside if len(short) > 2)
    tops = [top for top in tops if is_plain_role(top) or not as_is]
    others = [top for top in tops if role_of(top) != TRAINING]
    # Without other splits beside it, "train station" is a class.
    if tops and role_of(tops[0]) == TRAINING and (others or is_plain_role(tops[0])):
        training = _classes(_without_wrappers(_below(inside, tops[0])))
        names = set(training.values())
        candidates = (_classes(_without_wrappers(_below(inside, top), names)) for top in others)
        # A test set without labels may still lie in a folder, such as "unknown".
        held = next((found for found in candidates if _share_a_class(found, training)), {})
    else:
        training, held = _classes(inside), {}
    labelling, labels = Labelling(), training | held
    for place, file in photos.items():
        if place in labels:
            labelling.add(file, labels[place], place in held)
    if outside := ["/".join(short) for short, place in inside.items() if place not in labels]:
        labelling.notes.append(left_out("photos outside the class folders that are used", outside))
    return labelling


def _below(places: Shortened, top: str) -> Shortened:
    return {short[1:]: place for short, place in places.items() if short[0].lower() == top.lower()}


def _classes(places: Shortened) -> dict[Place, str]:
    return {place: short[0] for short, place in places.items() if len(short) > 1}


def _share_a_class(first: Mapping[Place, str], second: Mapping[Place, str]) -> bool:
    return not set(map(str.casefold, first.values())).isdisjoint(map(str.casefold, second.values()))


def _without_wrappers(places: Shortened, classes: Collection[str] = ()) -> Shortened:
    """Archives tend to wrap everything in one more folder."""
    while len(tops := {short[0] for short in places}) == 1 and tops.isdisjoint(classes):
        if all(len(short) <= 2 for short in places):
            break
        places = _below(places, tops.pop())
    return places

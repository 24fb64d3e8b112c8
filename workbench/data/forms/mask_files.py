"""Photos and their masks as files, paired by their names."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workbench.base.notes import left_out, some
from workbench.data.dataset import Dataset, Split, Wording, check_room
from workbench.data.options import Options
from workbench.data.photos.checking import for_each, report_damage
from workbench.data.photos.files import FileAlbum, PhotoFile
from workbench.data.photos.geometry import Geometry
from workbench.data.photos.masks import fitted_mask
from workbench.data.photos.photos import DamagedImage, Photos
from workbench.data.sources.opening import existing_path, is_path
from workbench.data.sources.photos.folders import geometry_for
from workbench.data.sources.photos.listing import Files, Place, find_photos, is_photo_collection
from workbench.data.sources.photos.split_names import ROLES, TRAINING, role_of
from workbench.formats import images
from workbench.formats.damage import parsing

COLOUR = 1 << 24
"""Added to 0xRRGGBB, which tells a colour from a class's number."""

_MASK_WORDS = (
    "masks?|labels?|annotations?|trimaps?|seg|segmentations?|segmentationclass|gt|targets?"
)
_MASK_FOLDER = re.compile(rf"(?:^|[-_. ])(?:{_MASK_WORDS}|ground[-_ ]?truth)(?:$|[-_. ])", re.I)
_ROLE_IN_NAME = re.compile(
    rf"^(?:{_MASK_WORDS}|images?|img)[-_. ]?|[-_. ](?:{_MASK_WORDS}|images?|img)$", re.I
)
_ANY_ROLE = re.compile(rf"{_MASK_WORDS}|ground[-_ ]?truth|images?|imgs?|photos?|[-_. ]", re.I)


class _Pair(NamedTuple):
    photo: PhotoFile
    mask: PhotoFile
    role: str | None


def holds_masks(source: Any) -> bool:
    """A folder or a zip file with both, or a pair of those: the photos, and then the masks."""
    paths = source if isinstance(source, tuple | list) and len(source) == 2 else [source]
    return all(is_path(path) and is_photo_collection(existing_path(path)) for path in paths)


def are_paired_with_masks(root: Path, files: Files) -> bool:
    """Whether most are. Classes may be called "mask" too, but their photos are JPEG."""
    try:
        pairs, _ = _paired(root, *_sorted_out(root, files))
    except ValueError:
        return False
    exact = [pair for pair in pairs if not pair.mask.name.lower().endswith((".jpg", ".jpeg"))]
    return 4 * len(exact) > len(files)


def read_mask_files(source: Any, options: Options) -> Dataset:
    """Its labels are the masks' own values."""
    if is_path(source):
        root = existing_path(source)
        photos, masks = _sorted_out(root, find_photos(root)[0])
    else:
        root = existing_path(source[0])
        photos, masks = (find_photos(existing_path(path))[0] for path in source)
    pairs, notes = _paired(root, photos, masks)
    album = FileAlbum([pair.photo for pair in pairs])
    geometry = Geometry((options.wanted or geometry_for(album, options.photos)).shape)
    check_room(len(pairs), (8, *geometry.shape[1:]), "give a smaller shape")
    pictures = Photos.of(album, geometry)

    def read(row: int) -> tuple[np.ndarray, np.ndarray] | str:
        try:
            picture, mask = pictures[np.array([row])][0], _decoded(pairs[row].mask)
        except DamagedImage as error:
            return str(error)
        if (size := (album.shape(row) or ())[1:]) != mask.shape:
            raise ValueError(
                f"The mask {pairs[row].mask.name} is {mask.shape[1]}×{mask.shape[0]} pixels, but "
                f"its photo {pairs[row].photo.name} is {size[1]}×{size[0]}"
            )
        return picture, fitted_mask(mask, geometry)

    results = list(for_each(read, len(pairs), options.progress))
    problems = [result for result in results if isinstance(result, str)]
    notes += report_damage(problems, len(pairs), options.skip_damaged)
    intact = [(p, *own) for p, own in zip(pairs, results, strict=True) if not isinstance(own, str)]
    kept, x, y = zip(*intact, strict=True)
    names = np.array([pair.photo.name for pair in kept], object)
    split = Split(np.stack(x), _in_one_form(np.stack(y)))._told(Wording(), name=names)
    roles = np.array([pair.role or TRAINING for pair in kept])
    held = next((role for role in ROLES if role != TRAINING and role in roles), None)
    if held is None or TRAINING not in roles:
        return Dataset(root.name, split, None, [], tuple(notes))
    train, val = split._take(roles == TRAINING), split._take(roles == held)
    return Dataset(root.name, train, val, [], tuple(notes))


def _sorted_out(root: Path, files: Files) -> tuple[Files, Files]:
    """A folder that holds every file tells nothing, whatever its name."""
    depth = 0
    while files and len({place[: depth + 1] for place in files}) == 1 < len(files):
        depth += 1

    def is_mask(place: Place) -> bool:
        parts = *place[depth:-1], re.sub(r"\d+", " ", Path(place[-1]).stem)
        return any(map(_MASK_FOLDER.search, parts))

    masks = {place: file for place, file in files.items() if is_mask(place)}
    if not 0 < len(masks) < len(files):
        raise ValueError(
            f"{root} needs photos and their masks: in folders such as images and masks, or named "
            "as in 1.jpg and 1_mask.png. Or give a pair of folders, (images, masks)"
        )
    return {place: file for place, file in files.items() if place not in masks}, masks


def _paired(root: Path, photos: Files, masks: Files) -> tuple[list[_Pair], list[str]]:
    """By the files' names, and where those repeat by their folders too."""
    for with_folders in (False, True):
        keys = [{_key(place, with_folders): place for place in files} for files in (photos, masks)]
        if list(map(len, keys)) == [len(photos), len(masks)]:
            break
    else:
        twice = next(
            p
            for f, own in zip((photos, masks), keys, strict=True)
            for p in f
            if own[_key(p, True)] != p
        )
        raise ValueError(f"In {root}, {'/'.join(twice)} has the same name as another file")
    of_photos, of_masks = keys
    pairs = [
        _Pair(photos[place], masks[of_masks[key]], _role(place))
        for key, place in of_photos.items()
        if key in of_masks
    ]
    lone = [
        ["/".join(place) for key, place in own.items() if key not in others]
        for own, others in ((of_photos, of_masks), (of_masks, of_photos))
    ]
    if not pairs:
        raise ValueError(
            f"In {root}, no mask is named like a photo. Photos: {some(lone[0])}. "
            f"Masks: {some(lone[1])}"
        )
    whats = "photos without a mask", "masks without a photo"
    return pairs, [left_out(what, names) for what, names in zip(whats, lone, strict=True) if names]


def _key(place: Place, with_folders: bool) -> tuple[str, ...]:
    folders = (_ANY_ROLE.sub("", part.casefold()) for part in place[:-1] if with_folders)
    return *filter(None, folders), _ROLE_IN_NAME.sub("", Path(place[-1]).stem.casefold())


def _role(place: Place) -> str | None:
    return next(filter(None, map(role_of, place[:-1])), None)


def _decoded(file: PhotoFile) -> np.ndarray:
    """A palette's numbers, or grey levels, or else colours."""
    from PIL import ImageOps

    try:
        picture = images.open_picture(file.read(-1))
        with parsing("image"):
            picture = ImageOps.exif_transpose(picture)
            if picture.mode == "P" or (images.is_grey(picture) and picture.mode != "LA"):
                return np.asarray(
                    picture.convert("L") if picture.mode == "1" else picture, np.int32
                )
            colours = np.asarray(images.as_shown(picture, 3), np.int32)
    except (ValueError, OSError) as error:
        raise DamagedImage(f"{file.name}: {error}") from None
    return np.asarray(COLOUR + colours @ np.array((1 << 16, 1 << 8, 1), np.int32))


def _in_one_form(masks: np.ndarray) -> np.ndarray:
    """Greys are the same classes whether or not a file stores them as colours."""
    is_colour, level = masks >= COLOUR, masks & 255
    is_grey = masks == COLOUR + level * 0x010101
    if (is_colour & ~is_grey).any():
        return np.where(is_colour, masks, COLOUR + level * 0x010101)
    return np.where(is_colour, level, masks)

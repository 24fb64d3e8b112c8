"""Batches of image files or records, through a list of augmenters."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import cpu
from workbench.backend.transfers import to_host
from workbench.base.errors import MXNetValueError, Unsupported
from workbench.base.files import PathLike
from workbench.base.notes import warn_of
from workbench.base.settings import Setting, settings_of
from workbench.compat.training.image import augmenters, colours, files
from workbench.compat.training.image.augmenters import Augmenter
from workbench.data.iterators.in_memory import LastBatchHandle
from workbench.data.iterators.rows import RowIter, part_of
from workbench.data.photos.geometry import is_image
from workbench.data.photos.records import RecordAlbum, scan
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.formats.records import read_listed

# Of ImageNet's colours: the mean, the standard deviation and the principal components.
_MEAN, _STD = (123.68, 116.28, 103.53), (58.395, 57.12, 57.375)
_EIGENVALUES = 55.46, 4.794, 1.148
_EIGENVECTORS = (-0.5675, 0.7192, 0.4009), (-0.5808, -0.0045, -0.814), (-0.5836, -0.6948, 0.4203)


def CreateAugmenter(
    data_shape: Shape,
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[Augmenter]:
    """The usual augmenters: they resize, crop, mirror, cast to float32, recolour and normalize.

    Args:
        data_shape: The (channels, height, width) that the network takes.
        resize: If above 0, the length to which the shorter side is first brought.
        rand_crop: Whether the crop lies at a random place, and not in the middle.
        rand_resize: Whether that random crop also has a random size and shape.
        rand_mirror: Whether half of the images are mirrored.
        mean: What is taken off each channel. True stands for ImageNet's mean.
        std: What each channel is divided by. True stands for ImageNet's standard deviation.
        brightness: How far a random factor for the brightness may be from 1.
        contrast: Likewise for the contrast.
        saturation: Likewise for the saturation.
        hue: How far the colours may turn, as a share of 180°.
        pca_noise: The standard deviation of random changes to the lighting.
        rand_gray: The chance that an image is made grey.
        inter_method: How images are resized, as for `imresize`.

    Examples:
        >>> [type(step).__name__ for step in wb.image.CreateAugmenter((3, 8, 8), rand_mirror=True)]
        ['CenterCropAug', 'HorizontalFlipAug', 'CastAug']
    """
    if rand_resize and not rand_crop:
        raise ValueError("rand_resize is a kind of rand_crop, so set that too")
    size = data_shape[2], data_shape[1]
    crop: Augmenter
    if rand_resize:
        crop = augmenters.RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method)
    else:
        crop = (augmenters.RandomCropAug if rand_crop else augmenters.CenterCropAug)(
            size, inter_method
        )
    mean, std = _MEAN if mean is True else mean, _STD if std is True else std
    steps: list[tuple[Any, Augmenter]] = [
        (resize > 0, augmenters.ResizeAug(resize, inter_method)),
        (True, crop),
        (rand_mirror, augmenters.HorizontalFlipAug(0.5)),
        (True, augmenters.CastAug()),
        (
            brightness or contrast or saturation,
            colours.ColorJitterAug(brightness, contrast, saturation),
        ),
        (hue, colours.HueJitterAug(hue)),
        (pca_noise > 0, colours.LightingAug(pca_noise, _EIGENVALUES, _EIGENVECTORS)),
        (rand_gray > 0, colours.RandomGrayAug(rand_gray)),
        (mean is not None or std is not None, colours.ColorNormalizeAug(mean, std)),
    ]
    return [step for is_wanted, step in steps if is_wanted]


class ImageIter(RowIter):
    """Float32 batches of (N, C, H, W) images, each of which has been through some augmenters.

    Args:
        batch_size: The number of images in each batch.
        data_shape: The (channels, height, width) that the augmenters leave.
        label_width: The number of labels that each image has.
        path_imgrec: A `.rec` file with the images.
        path_imglist: A `.lst` file, whose lines hold an id, labels and a file's name, between tabs.
            Together with records, only its labels are used.
        path_root: The folder in which the listed files lie.
        path_imgidx: The `.idx` file of the records.
        shuffle: Whether each epoch has a random order.
        part_index: Which of the `num_parts` is read, counted from 0.
        num_parts: Into how many parts the images are divided.
        aug_list: The augmenters. By default, `CreateAugmenter` makes them.
        imglist: In place of a `.lst` file, a list of [label, file's name].
        data_name: The name of the images.
        label_name: The name of the labels.
        dtype: The dtype as which labels are read. As in MXNet, a batch holds them as float32.
        last_batch_handle: What becomes of a short last batch, as in `io.NDArrayIter`.
        **kwargs: The settings of `CreateAugmenter`.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Shape,
        label_width: int = 1,
        path_imgrec: PathLike | None = None,
        path_imglist: PathLike | None = None,
        path_root: PathLike | None = None,
        path_imgidx: PathLike | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: Sequence[Augmenter] | None = None,
        imglist: Sequence[Sequence[Any]] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: str = "float32",
        last_batch_handle: LastBatchHandle = "pad",
        **kwargs: Any,
    ) -> None:
        if not is_image(data_shape):
            raise ValueError(f"data_shape must be (1 or 3, height, width), not {data_shape}")
        if aug_list is not None and kwargs:
            raise ValueError(f"aug_list replaces settings such as {min(kwargs)}; give only one")
        if imglist is not None and (path_imgrec or path_imglist):
            raise ValueError("imglist replaces path_imgrec and path_imglist; give only one")
        self.data_shape, self.label_width = tuple(data_shape), label_width
        self.path_root, self._names = path_root, (data_name, label_name)
        self.auglist = CreateAugmenter(data_shape, **kwargs) if aug_list is None else aug_list
        self._source: RecordAlbum | list[str]
        if path_imgrec:
            index, listing = (Path(path) if path else None for path in (path_imgidx, path_imglist))
            self._source, labels = scan(Path(path_imgrec).resolve(), index, listing, label_width)
            warn_of(self._source.notes)
        else:
            self._source, labels = _listed(path_imglist, imglist, label_width)
        kinds = Setting("dtype", str, choices=("float32", "float64", "int32", "int64"))
        self._labels = labels.astype(kinds.parse(np.dtype(dtype).name))
        self._numbers = np.arange(len(labels))[part_of(len(labels), num_parts, part_index)]
        self.num_image = len(self._numbers)
        handle = settings_of(ImageIter)["last_batch_handle"].parse(last_batch_handle)
        super().__init__(self.num_image, batch_size, shuffle, handle)

    def read_image(self, fname: str) -> bytes:
        """The bytes of a listed file.

        Args:
            fname: Its name, below `path_root`.
        """
        return Path(self.path_root or "", fname).read_bytes()

    def imdecode(self, s: bytes) -> NDArray:
        """An (H, W, C) image.

        Args:
            s: The bytes of its file.
        """
        return files.imdecode(s, flag=self.data_shape[0] == 3)

    def augmentation_transform(self, data: NDArray) -> NDArray:
        """An image after all the augmenters.

        Args:
            data: The (H, W, C) image.
        """
        return augmenters.SequentialAug(self.auglist)(data)

    def postprocess_data(self, datum: NDArray) -> NDArray:
        """An augmented image as (C, H, W).

        Args:
            datum: The (H, W, C) image.
        """
        return NDArray(to_host(datum).transpose(2, 0, 1), cpu())

    def _shapes(self) -> tuple[dict[str, Shape], dict[str, Shape]]:
        return {self._names[0]: self.data_shape}, {self._names[1]: self._labels.shape[1:]}

    def _read(self, rows: np.ndarray) -> tuple[list[NDArray], list[NDArray]]:
        numbers = self._numbers[rows]
        images = np.stack([self._image(number) for number in numbers.tolist()])
        return [array(images, cpu())], [array(self._labels[numbers], cpu())]

    def _image(self, number: int) -> np.ndarray:
        source = self._source
        try:
            content = (
                self.read_image(source[number])
                if isinstance(source, list)
                else source.content_of(number)
            )
            image = self.postprocess_data(self.augmentation_transform(self.imdecode(content)))
            if image.shape != self.data_shape:
                raise ValueError(f"the augmenters leave it {image.shape}, not {self.data_shape}")
        except ValueError as error:
            name = source[number] if isinstance(source, list) else source.name(number)
            raise MXNetValueError(f"{name}: {error}") from error
        return to_host(image)


def ImageDetIter(*args: Any, **kwargs: Any) -> NoReturn:
    """Not available.

    Args:
        *args: Ignored.
        **kwargs: Ignored.
    """
    raise Unsupported(
        "ImageDetIter, and the augmenters that move boxes, are not supported. Read the images with "
        "gluon.data.vision.ImageRecordDataset, and change them and their boxes in its transform."
    )


def _listed(
    path: PathLike | None, entries: Sequence[Sequence[Any]] | None, width: int
) -> tuple[list[str], np.ndarray]:
    """The files' names and their labels."""
    if path:
        found = [
            (f"Line {line} of {path}", labels, file.strip().replace("\\", "/"))
            for line, _, labels, file in read_listed(Path(path))
        ]
    else:
        found = [
            (f"imglist[{number}]", np.ravel([*map(to_host, labels)]).tolist(), str(file))
            for number, (*labels, file) in enumerate(entries or ())
        ]
    if not found:
        raise ValueError(
            f"{path} lists no image" if path else "Give path_imgrec, path_imglist or imglist"
        )
    for place, labels, _ in found:
        if len(labels) != width:
            raise ValueError(f"{place} has {len(labels)} labels, but label_width is {width}")
        if not np.isfinite(labels).all():
            raise ValueError(f"{place} has the labels {labels}, which are not finite")
    table = np.array([labels for _, labels, _ in found], np.float64)
    return [file for *_, file in found], table[:, 0] if width == 1 else table

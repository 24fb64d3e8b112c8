"""Matching stored arrays to parameters, and filling those."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from workbench.backend.devices import as_devices
from workbench.gluon.parameter import Devices, Parameter

DTypeSource = Literal["current", "saved"]
Named = Mapping[str, Parameter]


@dataclass(frozen=True)
class Loading:
    """The arguments of `Block.load_parameters`."""

    ctx: Devices
    allow_missing: bool
    ignore_extra: bool
    cast_dtype: bool
    dtype_source: DTypeSource

    def closest(
        self, spellings: Collection[Named], stored: Collection[str], words: Collection[str]
    ) -> Named:
        """The naming of the parameters that fits the `stored` names best.

        A name such as "dense4_weight" counts the layers that the program had made before. If the
        names differ only in the counts after the layers' `words`, they are matched in order.
        """
        best = max(spellings, key=lambda names: len(names.keys() & stored))
        if best.keys() == set(stored) or (self.allow_missing and self.ignore_extra):
            return best
        theirs = _counted_from_zero(stored, words)
        for names in spellings:
            if (ours := _counted_from_zero(names, words)).keys() == theirs.keys():
                return {theirs[key]: names[name] for key, name in ours.items()}
        return best

    def fill(self, parameters: Named, values: Mapping[str, Any], origin: str) -> None:
        """All or nothing. A shared parameter needs a value under only one of its names."""
        if self.dtype_source not in ("current", "saved"):
            raise ValueError(f"dtype_source is 'current' or 'saved', not {self.dtype_source!r}")
        found = {parameters[n]: np.asarray(v) for n, v in values.items() if n in parameters}
        missing = [name for name, parameter in parameters.items() if parameter not in found]
        extra = [name for name in values if name not in parameters]
        if missing and not self.allow_missing:
            raise ValueError(
                f"{origin} lacks {_some(missing)}; it has {_some(list(values))}. "
                "To load the rest, pass allow_missing=True."
            )
        if extra and not self.ignore_extra:
            raise ValueError(
                f"{origin} has {_some(extra)}, which the network lacks. "
                "To load the rest, pass ignore_extra=True."
            )
        devices = as_devices(self.ctx)
        takes_dtypes = self.cast_dtype and self.dtype_source == "saved"
        for parameter, value in found.items():
            parameter._merged(value.shape)
            if takes_dtypes:
                parameter._check_dtype(value.dtype)
        for parameter, value in found.items():
            parameter.shape = value.shape
            if takes_dtypes and value.dtype != parameter.dtype:
                parameter.cast(value.dtype)
            if self.ctx is None and (parameter._copies or parameter._deferred):
                parameter.set_data(value)
            else:
                parameter._place(value, devices)


def _counted_from_zero(names: Iterable[str], words: Collection[str]) -> dict[str, str]:
    """Each name, under what it would be if the first layer of each kind in a scope were 0."""
    count = re.compile(rf"(?<![^_])({'|'.join(map(re.escape, words))})(\d+)_")
    counts = defaultdict(set)  # by all that comes before them
    for name in (names := list(names)):
        for found in count.finditer(name):
            counts[name[: found.end(1)]].add(int(found[2]))

    def ranked(found: re.Match[str]) -> str:
        return f"{found[1]}{sorted(counts[found.string[: found.end(1)]]).index(int(found[2]))}_"

    return {count.sub(ranked, name): name for name in names}


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 4} more" if len(names) > 4 else ""
    return ", ".join(names[:4]) + more or "none"

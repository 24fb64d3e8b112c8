"""A store of arrays by key, which adds up what the devices of one process push to it."""

from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any

from workbench.base.errors import Unsupported
from workbench.base.files import PathLike, write_atomically
from workbench.eager.ndarray import NDArray
from workbench.optim.optimizer import Optimizer
from workbench.optim.updater import Updater

__all__ = ["KVStore", "create"]

_LOCAL = "local", "device", "nccl"  # older names, such as "local_allreduce_cpu", begin so too


class KVStore:
    """Made by `kv.create`. In each method, `key` is a number or a name, or a list of those with a
    list of as many values. A value is an array, or a list with one for each device.

    Args:
        name: Its `type`.

    Examples:
        >>> store, total = wb.kv.create("local"), wb.nd.zeros(2)
        >>> store.init("w", wb.nd.zeros(2))
        >>> store.push("w", [wb.nd.ones(2), wb.nd.ones(2)])
        >>> store.pull("w", out=total)
        >>> total.tolist()
        [2.0, 2.0]
    """

    rank = 0
    """This process's place among the workers."""
    num_workers = 1

    def __init__(self, name: str = "local") -> None:
        if not isinstance(name, str):
            raise TypeError(f"A kvstore's name must be text, not {name!r:.60}")
        if name.lower().startswith(("dist", "horovod", "byteps")):
            raise Unsupported(
                f"The kvstore {name!r} is distributed, and the workbench trains within one "
                "process. Use 'local' with a list of devices, or wb.sweep to share many runs among "
                "a cluster."
            )
        if name.lower().split("_")[0] not in _LOCAL:
            raise ValueError(f"There is no kvstore {name!r}; use 'local' or 'device'")
        self.type = name.lower()
        self._values: dict[Hashable, NDArray] = {}
        self._updater: Any = None

    def init(self, key: Any, value: Any) -> None:
        """Make entries.

        Args:
            key: Keys that are not in use yet.
            value: Their first values, which are copied.
        """
        for own, arrays in _pairs(key, value):
            if own in self._values:
                raise ValueError(f"The store has the key {own!r} already")
            self._values[own] = arrays[0].copy()

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """Replace an entry by the sum of some arrays. With an optimizer, that sum is the gradient
        by which the entry is updated.

        Args:
            key: The entries.
            value: The arrays.
            priority: Ignored, as the work is done at once.
        """
        for own, (first, *others) in _pairs(key, value):
            stored = self._stored(own)
            total = first.copyto(stored.context)
            for other in others:
                total += other.as_in_context(stored.context)
            if self._updater is None:
                total.copyto(stored)
            else:
                self._updater(own, total, stored)

    def pull(
        self, key: Any, out: Any = None, priority: int = 0, ignore_sparse: bool = True
    ) -> None:
        """Copy entries into arrays.

        Args:
            key: The entries.
            out: The arrays.
            priority: Ignored, as the work is done at once.
            ignore_sparse: Ignored, as no array is sparse.
        """
        for own, arrays in _pairs(key, out):
            for array in arrays:
                self._stored(own).copyto(array)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """`push`, and then `pull`.

        Args:
            key: The entries.
            value: The arrays to push.
            out: Those to pull into, if they are others.
            priority: Ignored, as the work is done at once.
        """
        self.push(key, value)
        self.pull(key, value if out is None else out)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """`init`, and then `pull`.

        Args:
            key: Keys that are not in use yet.
            value: Their first values.
            out: The arrays to pull into.
            priority: Ignored, as the work is done at once.
        """
        self.init(key, value)
        self.pull(key, out)

    def row_sparse_pull(
        self, key: Any, out: Any = None, priority: int = 0, row_ids: Any = None
    ) -> None:
        """Refused, as there are no sparse arrays.

        Args:
            key: The entries.
            out: The arrays.
            priority: Their order.
            row_ids: The rows.
        """
        raise Unsupported("The workbench has no sparse arrays; pull the whole dense one")

    def set_optimizer(self, optimizer: Optimizer) -> None:
        """From now on, `push` updates the entries.

        Args:
            optimizer: The rule for that.
        """
        self._set_updater(Updater(optimizer))

    def set_gradient_compression(self, compression_params: Any) -> None:
        """Refused, as gradients never leave the process.

        Args:
            compression_params: Only None, or a `type` of "none".
        """
        refuse_compression(compression_params)

    def save_optimizer_states(self, fname: PathLike, dump_optimizer: bool = False) -> None:
        """Write what the optimizer remembers.

        Args:
            fname: The file.
            dump_optimizer: Whether to write its settings too.
        """
        write_atomically(Path(fname), self._optimizers_updater().get_states(dump_optimizer))

    def load_optimizer_states(self, fname: PathLike) -> None:
        """Read what `save_optimizer_states` wrote.

        Args:
            fname: The file.
        """
        self._optimizers_updater().set_states(Path(fname).read_bytes())

    def _set_updater(self, updater: Callable[[Any, NDArray, NDArray], object]) -> None:
        """MXNet's tutorial calls this, with a function of the key, the sum and the entry."""
        self._updater = updater

    def _optimizers_updater(self) -> Updater:
        if not isinstance(self._updater, Updater):
            raise RuntimeError("The store has no optimizer: call set_optimizer first")
        return self._updater

    def _stored(self, key: Hashable) -> NDArray:
        if key not in self._values:
            raise ValueError(f"The store has no key {key!r}: call init first")
        return self._values[key]


def create(name: str = "local") -> KVStore:
    """A store within this process.

    Args:
        name: "local", "device" or "nccl", which all work alike. The distributed ones are refused.
    """
    return KVStore(name)


def for_module(choice: KVStore | str | None, devices: int) -> KVStore | None:
    """As in MXNet, a name gives a store only for several devices."""
    if choice is None or isinstance(choice, KVStore):
        return choice
    store = create(choice)
    return store if devices > 1 else None


def refuse_compression(settings: Any) -> None:
    if settings and settings.get("type") != "none":
        raise Unsupported(
            "The workbench does not compress gradients, as they never leave the process. Leave "
            "out compression_params."
        )


def _pairs(key: Any, value: Any) -> Iterator[tuple[Hashable, list[NDArray]]]:
    is_list = isinstance(key, list | tuple)
    if is_list and len(key) != len(value):
        raise ValueError(f"There are {len(key)} keys for {len(value)} values")
    for own, given in zip(key, value, strict=True) if is_list else [(key, value)]:
        arrays = list(given) if isinstance(given, list | tuple) else [given]
        if not arrays or not all(isinstance(array, NDArray) for array in arrays):
            raise TypeError(f"The key {own!r} needs an NDArray or a list of them")
        yield own, arrays

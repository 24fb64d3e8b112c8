"""The pretended GPUs: which one is current, what they hold, and what crosses to and from them."""

import threading
import weakref
from typing import NamedTuple

from strict_cupy import real


class Crossing(NamedTuple):
    """`kind` is "upload", "blocking upload", "download", "peer" or "wait"."""

    kind: str
    nbytes: int


class Machine:
    def __init__(self):
        self._thread = threading.local()
        self._blocks = {}  # by address: the end, and the GPU
        self.reset()

    def reset(self):
        self.gpus, self.capacity, self.crossings, self.products = 2, 1 << 33, [], 0

    @property
    def current(self):
        """Stricter than CUDA: outside a `Device` block, no GPU is current."""
        if not self.stack:
            raise RuntimeError("This computes on a GPU outside a block that makes one current")
        return self.stack[-1]

    @property
    def stack(self):
        return vars(self._thread).setdefault("stack", [])

    def log(self, kind, nbytes=0):
        self.crossings.append(Crossing(kind, nbytes))

    def used(self, gpu):
        return sum(end - at for at, (end, owner) in self._blocks.copy().items() if owner == gpu)

    def check_room(self, nbytes):
        if nbytes > 1024 and (used := self.used(self.current)) + nbytes > self.capacity:
            raise real.find("cuda.memory.OutOfMemoryError")(nbytes, used)

    def allocate(self, values):
        """`values` become the current GPU's, for as long as they live."""
        gpu, start = self.current, values.ctypes.data
        self.check_room(values.nbytes)
        self._blocks[start] = start + values.nbytes, gpu
        weakref.finalize(values, self._blocks.pop, start, None)

    def check_range(self, start, nbytes, gpu):
        blocks = self._blocks.copy().items()
        if not any(at <= start and start + nbytes <= end and on == gpu for at, (end, on) in blocks):
            raise RuntimeError(f"These {nbytes} bytes are not all within an array on GPU {gpu}")


machine = Machine()

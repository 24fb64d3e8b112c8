"""What the CUDA driver would know of two GPUs."""

import threading

import numpy as np
from cupy_backends.cuda.api import runtime

INVALID_VALUE, OUT_OF_MEMORY, INVALID_DEVICE = 1, 2, 101
ILLEGAL_ADDRESS, LAUNCH_OUT_OF_RESOURCES = 700, 701


class _Thread(threading.local):
    gpu = None  # until it has a context


class Machine:
    """`contexts` are the GPUs that have one, and `busy` those that were given work or memory."""

    def __init__(self):
        self._blocks = {}  # by address: the bytes
        self.reset()

    def reset(self):
        self._thread, self.contexts, self.busy = _Thread(), set(), set()
        self.capacity, self.capabilities = 1 << 33, [(8, 0), (8, 0)]
        self._lost, self._next_error = set(), None

    @property
    def current(self):
        return self._thread.gpu or 0

    @property
    def has_context(self):
        return self._thread.gpu is not None

    def select(self, gpu):
        """Since CUDA 12, this alone makes a context, which takes some hundred megabytes."""
        if not 0 <= gpu < len(self.capabilities):
            raise runtime.CUDARuntimeError(INVALID_DEVICE)
        self._thread.gpu = gpu
        self.contexts.add(gpu)

    def enter(self):
        """Most calls make a context where there is none, and repeat an error that has spoilt it."""
        self.select(self.current)
        if self.current in self._lost:
            raise runtime.CUDARuntimeError(ILLEGAL_ADDRESS)

    def work(self):
        self.enter()
        self.busy.add(self.current)

    def launch(self):
        error, self._next_error = self._next_error, None
        if error:
            raise error
        self.work()

    def fail_once(self, error):
        self._next_error = error

    def lose(self, gpu):
        self._lost.add(gpu)

    def allocate(self, nbytes):
        if nbytes > self.capacity:
            raise runtime.CUDARuntimeError(OUT_OF_MEMORY)
        block = np.zeros(nbytes, np.uint8)
        self._blocks[block.ctypes.data] = block
        return block.ctypes.data

    def free(self, address):
        del self._blocks[address]


machine = Machine()

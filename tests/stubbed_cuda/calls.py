"""The calls of CUDA's runtime, its driver and cuBLAS. Any other fails for want of a driver."""

import ctypes
import math

from cupy_backends.cuda.api import runtime

from stubbed_cuda.machine import INVALID_VALUE, machine

_FIRST_HANDLE = 1000
_ATTRIBUTES = {75: "major", 76: "minor"}


def _properties(gpu):
    major, minor = machine.capabilities[gpu]
    return {"major": major, "minor": minor, "warpSize": 32}


def _attribute(attribute, gpu):
    return _properties(gpu)[_ATTRIBUTES[attribute]]


def _answering(answer=None):
    def call(*args):
        machine.enter()
        return answer

    return call


def _memory_left():
    machine.enter()
    return machine.capacity, machine.capacity


def _allocate(nbytes):
    machine.work()
    return machine.allocate(nbytes)


def _allocate_pinned(nbytes, flags):
    machine.enter()
    return machine.allocate(nbytes)


def _copy(target, source, nbytes, *how):
    machine.work()
    ctypes.memmove(target, source, nbytes)


def _copy_between(target, target_gpu, source, source_gpu, nbytes, *stream):
    _copy(target, source, nbytes)


def _fill(target, byte, nbytes, *stream):
    machine.work()
    ctypes.memset(target, byte, nbytes)


def _launch(function, *sides):
    grid, block = sides[:3], sides[3:6]
    if min(grid + block) < 1 or max(grid[1:]) > 65535 or math.prod(block) > 1024:
        raise runtime.CUDARuntimeError(INVALID_VALUE)
    machine.launch()


def _new_handle():
    machine.work()
    return _FIRST_HANDLE + machine.current


def _multiply(handle, *args):
    assert handle == _FIRST_HANDLE + machine.current, "This handle is another GPU's"
    machine.launch()


RUNTIME = {
    "getDeviceCount": lambda: len(machine.capabilities),
    "getDevice": lambda: machine.current,
    "setDevice": machine.select,
    "driverGetVersion": lambda: 13000,
    "runtimeGetVersion": lambda: 13000,
    "getDeviceProperties": _properties,
    "deviceGetAttribute": _attribute,
    "deviceCanAccessPeer": lambda gpu, peer: 0,
    "memGetInfo": _memory_left,
    "malloc": _allocate,
    "hostAlloc": _allocate_pinned,
    **dict.fromkeys(["free", "freeHost"], machine.free),
    **dict.fromkeys(["memcpy", "memcpyAsync"], _copy),
    **dict.fromkeys(["memcpyPeer", "memcpyPeerAsync"], _copy_between),
    **dict.fromkeys(["memset", "memsetAsync"], _fill),
    **dict.fromkeys(["_ensure_context", "deviceSynchronize", "streamSynchronize"], _answering()),
    **dict.fromkeys(["eventRecord", "eventSynchronize"], _answering()),
    **dict.fromkeys(["streamIsCapturing", "eventQuery", "pointerGetMemoryType"], _answering(0)),
    "eventCreateWithFlags": _answering(1),
    "eventDestroy": lambda event: None,
}
DRIVER = {"ctxGetCurrent": lambda: int(machine.has_context), "launchKernel": _launch}
CUBLAS = {
    "create": _new_handle,
    "getVersion": lambda handle: 130000,
    "destroy": lambda handle: None,
    **dict.fromkeys(["gemmEx", "gemmBatchedEx", "gemmStridedBatchedEx"], _multiply),
    **dict.fromkeys(["sgemmBatched", "dgemmBatched"], _multiply),
}

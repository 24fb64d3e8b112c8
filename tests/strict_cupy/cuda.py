"""`cupy.cuda`: devices, memory, and cuBLAS by raw addresses."""

import ctypes
from types import SimpleNamespace

import numpy as np

from strict_cupy import real
from strict_cupy.machine import machine


class Device:
    @real.like("cuda.Device")
    def __init__(self, device):
        self.id = device

    def __enter__(self):
        if not 0 <= self.id < machine.gpus:
            raise RuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
        machine.stack.append(self.id)
        return self

    def __exit__(self, *error):
        machine.stack.pop()

    @real.like("cuda.Device.synchronize")
    def synchronize(self):
        machine.log("wait")


class MemoryPool:
    @real.like("cuda.MemoryPool.free_bytes")
    def free_bytes(self):
        return 0

    @real.like("cuda.MemoryPool.free_all_blocks")
    def free_all_blocks(self):
        """Arrays free their memory as they die."""


@real.like("cuda.get_cublas_handle")
def get_cublas_handle():
    return 1000 + machine.current


def _module(name, *constants, **functions):
    members = {key: real.find(f"cuda.{name}.{key}") for key in constants}
    members |= {key: real.like(f"cuda.{name}.{key}")(f) for key, f in functions.items()}
    return SimpleNamespace(**members)


def _copy_between(target, target_gpu, source, source_gpu, nbytes):
    machine.check_range(target, nbytes, target_gpu)
    machine.check_range(source, nbytes, source_gpu)
    machine.log("peer", nbytes)
    ctypes.memmove(target, source, nbytes)


def _stack(address, kind, step, stride, count, rows, columns, operation=0):
    """op(A) for matrices `stride` apart, each of which is stored column by column, `step` apart."""
    is_transposed = {cublas.CUBLAS_OP_N: False, cublas.CUBLAS_OP_T: True}[operation]
    rows, columns = (columns, rows) if is_transposed else (rows, columns)
    if kind != runtime.CUDA_R_32F or step < rows or stride < 0:
        raise RuntimeError("CUBLAS_STATUS_INVALID_VALUE")
    size = stride * (count - 1) + step * (columns - 1) + rows
    machine.check_range(address, 4 * size, machine.current)
    flat = np.frombuffer((ctypes.c_float * size).from_address(address), np.float32)
    stack = np.lib.stride_tricks.as_strided(flat, (count, rows, columns), (4 * stride, 4, 4 * step))
    return stack.swapaxes(1, 2) if is_transposed else stack


def _rounded(factor, precision):
    """To the bits that tensor cores keep: the nearest, or of two the even one."""
    dropped = {
        cublas.CUBLAS_COMPUTE_32F: 0,
        cublas.CUBLAS_COMPUTE_32F_FAST_TF32: 13,
        cublas.CUBLAS_COMPUTE_32F_FAST_16BF: 16,
    }[precision]
    if not dropped:
        return factor
    bits = factor.view(np.uint32)
    raised = bits + ((1 << dropped - 1) - 1) + (bits >> dropped & 1)
    return np.where(np.isnan(factor), factor, (raised >> dropped << dropped).view(np.float32))


def _gemm(handle, op_a, op_b, m, n, k, alpha, *rest):
    a, b, beta, c, how = rest[:3], rest[3:6], rest[6], rest[7:10], rest[10:]
    _gemm_stacks(handle, op_a, op_b, m, n, k, alpha, *a, 0, *b, 0, beta, *c, 0, 1, *how)


def _gemm_stacks(handle, op_a, op_b, m, n, k, alpha, *rest):
    a, b, beta, c, (count, precision, algorithm) = (
        rest[:4],
        rest[4:8],
        rest[8],
        rest[9:13],
        rest[13:],
    )
    assert (handle, algorithm) == (get_cublas_handle(), cublas.CUBLAS_GEMM_DEFAULT)
    left, right = _stack(*a, count, m, k, op_a), _stack(*b, count, k, n, op_b)
    out = _stack(*c, count, m, n)
    if np.shares_memory(out, left) or np.shares_memory(out, right):
        raise RuntimeError("cuBLAS cannot write over a factor")
    alpha, beta = (ctypes.c_float.from_address(address).value for address in (alpha, beta))
    product = _rounded(left, precision) @ _rounded(right, precision)
    out[...] = alpha * product + (beta * out if beta else 0)
    machine.products += 1


memory = _module("memory", "OutOfMemoryError")
compiler = _module("compiler", "CompileException")
driver = _module("driver", ctxGetCurrent=lambda: 1)  # `stubbed_cuda` follows the contexts
nvrtc = _module("nvrtc", "NVRTCError", getSupportedArchs=lambda: (75, 90))
runtime = _module(
    "runtime",
    "CUDA_R_32F",
    getDeviceProperties=lambda gpu: {"major": 8, "minor": 0},
    getDeviceCount=lambda: machine.gpus,
    memGetInfo=lambda: (machine.capacity - machine.used(machine.current), machine.capacity),
    memcpyPeer=_copy_between,
)
cublas = _module(
    "cublas",
    *("CUBLAS_OP_N", "CUBLAS_OP_T", "CUBLAS_GEMM_DEFAULT"),
    *("CUBLAS_COMPUTE_32F", "CUBLAS_COMPUTE_32F_FAST_TF32", "CUBLAS_COMPUTE_32F_FAST_16BF"),
    gemmEx=_gemm,
    gemmStridedBatchedEx=_gemm_stacks,
)

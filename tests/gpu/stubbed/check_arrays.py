"""Arrays, contexts and errors."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy as np
import pytest
from cupy.cuda import compiler, cublas, nvrtc, runtime

import workbench as wb
from stubbed_cuda.machine import LAUNCH_OUT_OF_RESOURCES, OUT_OF_MEMORY
from support.taping import KEYS
from workbench.eager.ndarray import unwrap


def test_the_stubs_show_what_they_are_for(cuda):
    with cupy.cuda.Device(1):
        x = cupy.zeros(3)
        with pytest.raises(TypeError, match="NotImplemented"):
            np.add.at(x, (slice(2),), 1)
    assert (cuda.contexts, cuda.busy) == ({0, 1}, {1})
    assert np.atleast_1d(x).device.id == 0
    with pytest.raises(ValueError, match="different from the current device"):
        x + 1


@pytest.mark.parametrize("key", KEYS[:-1], ids=str)  # what a mask selects depends on values
def test_a_subscript_has_a_gradient(gpu, key):
    x = wb.nd.ones((4, 3), gpu)
    x.attach_grad()
    with wb.autograd.record():
        part = x[key]
    part.backward()
    assert unwrap(x.grad).device.id == 1


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.grad,
        lambda x: x.detach(),
        lambda x: x.reshape(-1),
        lambda x: x[1],
        lambda x: x[1, 2],
        lambda x: x.as_in_context(x.context),
    ],
)
def test_views_are_not_copies(gpu, view):
    x = wb.nd.zeros((4, 3), gpu)
    x.attach_grad()
    one, another = view(x), view(x)
    assert unwrap(one).data.ptr == unwrap(another).data.ptr


@pytest.mark.parametrize(
    "twin_of", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_are_on_the_same_gpu(cuda, twin_of):
    cuda.select(0)
    x = wb.nd.array([1, 2], wb.gpu(1))
    x.attach_grad()
    twin = twin_of(x)
    assert twin.tolist() == [1, 2]
    assert {unwrap(array).device.id for array in (twin, twin.grad) if array is not None} == {1}


@pytest.mark.parametrize(
    "use",
    [
        lambda x: (x @ x).sum().asscalar(),
        lambda x: x.wait_to_read(),
        lambda x: x.copyto(wb.cpu()),
        lambda x: x.__dlpack__(),
        repr,
    ],
)
def test_no_thread_takes_a_context_on_another_gpu(cuda, use):
    x = wb.nd.ones((2, 2), wb.gpu(1))
    with ThreadPoolExecutor() as thread:
        thread.submit(use, x).result()
    use(x)
    assert cuda.contexts == {1}


def test_a_gpu_that_the_user_has_made_current_stays_so(cuda):
    cupy.zeros(1)
    wb.nd.ones(3, wb.gpu(1)).asnumpy()
    assert cuda.current == 0


@pytest.mark.parametrize(
    ("error", "kind", "words"),
    [
        (runtime.CUDARuntimeError(LAUNCH_OUT_OF_RESOURCES), wb.MXNetError, "OutOfResources"),
        (cublas.CUBLASError(13), wb.MXNetError, "CUBLAS_STATUS_EXECUTION_FAILED"),
        (nvrtc.NVRTCError(5), wb.MXNetError, "NVRTC_ERROR_INVALID_OPTION.*cupy-cuda12x"),
        (compiler.CompileException("bad -arch", "", "", ()), wb.MXNetError, "-arch.*cupy-cuda12x"),
        (runtime.CUDARuntimeError(OUT_OF_MEMORY), MemoryError, "smaller batches"),
        (cublas.CUBLASError(3), MemoryError, "smaller batches"),
        (cupy.cuda.memory.OutOfMemoryError(1, 2), MemoryError, "smaller batches"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_errors_name_the_gpu_and_the_cause(gpu, cuda, error, kind, words):
    x = wb.nd.ones(3, gpu)
    cuda.fail_once(error)
    with pytest.raises(kind, match=rf"^gpu\(1\) .*{words}"):
        x.exp()
    assert x.exp().asnumpy().shape == (3,)


@pytest.mark.parametrize("use", [wb.nd.exp, wb.nd.NDArray.asnumpy, lambda x: wb.nd.waitall()])
def test_a_lasting_error_asks_for_a_restart(gpu, cuda, use):
    x = wb.nd.ones(3, gpu)
    cuda.lose(1)
    with pytest.raises(wb.MXNetError, match=r"^gpu\(1\) .*cudaErrorIllegalAddress.*restart Python"):
        use(x)


def test_a_gpu_too_old_for_cuda_13_is_sent_to_cuda_12(cuda):
    cuda.capabilities = [(6, 1), (7, 0)]
    with pytest.raises(ValueError, match=r"7\.5.* 7\.0.*uninstall cupy-cuda13x.*cupy-cuda12x"):
        wb.nd.ones(3, wb.gpu())
    assert not cuda.contexts


def test_the_oldest_gpu_of_cuda_13_is_taken(cuda):
    cuda.capabilities = [(7, 5)]
    assert wb.num_gpus() == 1

"""Choosing a device, and what happens when a GPU is missing, wrong or full."""

import warnings

import pytest

import workbench as wb
from support.runs import assert_identical, assert_same_params, blobs, python
from workbench.backend import cuda_runtime
from workbench.backend.cuda.program import CudaProgram
from workbench.cli import main


@pytest.fixture
def images():
    return wb.datasets.load(blobs(100))


def forget():
    cuda_runtime.survey.cache_clear()
    wb.auto_device.cache_clear()


def test_auto_takes_the_gpu_after_a_check(machine, images, capsys):
    assert wb.Run("mlp", images).config["device"] == "gpu(0)"
    assert machine.products
    assert wb.Run("mlp", images, device="all").config["device"] == "gpu(0), gpu(1)"
    assert main(["train", "--data", "moons", "--epochs", "1"]) == 0
    assert "Device: gpu(0), as its training step agreed" in capsys.readouterr().out


def test_real_or_pretended_the_gpu_passes_its_check(gpu):
    assert wb.auto_device().device.device_type == "gpu", wb.auto_device().reason


@pytest.mark.parametrize("skipped", ["col2im", "of_classes", "evaluate"])
def test_auto_refuses_a_gpu_that_computes_wrongly(machine, images, monkeypatch, skipped):
    launch = CudaProgram.launch_source

    def unless_skipped(self, source, function, *args):
        return function == skipped or launch(self, source, function, *args)

    monkeypatch.setattr(CudaProgram, "launch_source", unless_skipped)
    with pytest.warns(UserWarning, match="Training on the CPU, as the GPU failed its self-check"):
        assert wb.Run("mlp", images).config["device"] == "cpu(0)"
    assert wb.Run("mlp", images, device="all").config["device"] == "cpu(0)"


@pytest.mark.parametrize(
    ("has_driver", "module", "remedy", "warns"),
    [
        (True, "absent", r'CuPy is not installed. Run pip install "cupy-cuda13x\[ctk\]"', True),
        (True, "absent", r'"cupy-cuda12x\[ctk\]" if .* compute capability below 7\.5', True),
        (False, "pytest", "no NVIDIA driver. If there is a GPU, install its driver", False),
        (False, "absent", "install its driver, and then CuPy: pip install", False),
        (True, "pytest", "CuPy cannot use CUDA .*cuda.* Check that nvidia-smi", True),
    ],
)
@pytest.mark.usefixtures("afresh")
def test_what_is_missing_is_named(monkeypatch, images, has_driver, module, remedy, warns):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(cuda_runtime, "_MODULE", module)
    monkeypatch.setattr(cuda_runtime, "_has_driver", lambda: has_driver)
    with pytest.raises(ValueError, match=rf"gpu\(0\) is not available: .*{remedy}") as error:
        wb.Run("mlp", images, device="gpu", dir="never")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert wb.Run("mlp", images, dir="never").config["device"] == "cpu(0)"
    assert (len(caught), wb.num_gpus()) == (warns, 0)
    assert wb.auto_device().reason in str(error.value)


def test_the_real_cupy_without_a_visible_gpu_is_explained(machine):
    code = """
import workbench as wb
from workbench.backend import cuda_runtime
cuda_runtime._has_driver = lambda: True
print(wb.auto_device())
"""
    assert "cpu(0), as CuPy cannot use CUDA (cudaError" in python(code, CUDA_VISIBLE_DEVICES="99")


def test_a_wrong_index_lists_the_right_ones(gpu, images):
    run = wb.Run("mlp", images, device=gpu, epochs=1)
    for attempt in (lambda: run.set(device="gpu:99"), lambda: wb.nd.ones(1, wb.gpu(99))):
        with pytest.raises(ValueError, match=r"gpu\(99\) is not available: choose from gpu\(0\)"):
            attempt()
    assert run.fit(progress=False).state == "finished"


def test_a_gpu_run_opens_and_goes_on_where_there_is_none(machine, images):
    run = wb.Run("mlp", images, device="all", epochs=1).fit(progress=False)
    twin = run.fork(device="cpu:0,cpu:1", epochs=2).fit(progress=False)
    params, answers = run.params, run.predict(x := images.val.arrays()[0])
    machine.gpus = 1
    forget()
    reopened = wb.Run.open(run.dir, data=images)
    assert_same_params(reopened.params, params)
    assert reopened.predict(x) == pytest.approx(answers, abs=1e-5)
    with pytest.warns(UserWarning, match=r"gpu\(1\) is not available.* goes on on the CPU"):
        reopened.fit(epochs=2, progress=False)
    assert wb.Run.open(run.dir).config["device"] == "cpu(0), cpu(1)"
    assert_identical(reopened, twin)


def test_an_array_too_large_for_the_gpu(gpu):
    with pytest.raises(MemoryError, match=r"gpu\(\d\) is out of memory .* smaller batches"):
        wb.nd.ones((1 << 20, 1 << 20), gpu)
    assert wb.nd.ones(3, gpu).sum().asscalar() == 3


@pytest.mark.parametrize("change", [{"sub_batches": 8}, {"device": "cpu"}])
def test_a_run_that_runs_out_of_memory_goes_on_with_its_remedy(machine, images, change):
    model = {"name": "custom", "layers": ["conv 32 3", "relu", "conv 8 3", "globalpool"]}
    run = wb.Run(model, images, device="gpu", epochs=1).fit(progress=False)
    twin = run.fork(epochs=2, **change).fit(progress=False)
    machine.capacity = 20_000_000
    with pytest.raises(wb.RunError, match=r"out of memory .*run.set\(sub_batches=.* step 1\.$"):
        run.fit(epochs=2, progress=False)
    run.set(**change)
    assert_identical(run.fit(progress=False), twin)


def test_a_run_opens_while_its_gpu_is_full(machine, images):
    run = wb.Run("mlp", images, device="gpu", epochs=1).fit(progress=False)
    params, machine.capacity = run.params, 0
    reopened = wb.Run.open(run.dir, data=images)
    assert_same_params({name: reopened.params[name] for name in params}, params)
    with pytest.raises(wb.RunError, match="out of memory"):
        reopened.fit(epochs=2)
    reopened.set(device="cpu")
    assert len(reopened.fit(epochs=2, progress=False).history) == 2


def test_a_run_that_cannot_fit_is_refused_beforehand(machine, images):
    machine.capacity = 60_000_000
    with pytest.raises(MemoryError, match=r"is free on gpu\(0\)\. Pass sub_batches="):
        wb.Run({"name": "custom", "layers": ["conv 999", "globalpool"]}, images, device="gpu")

"""Every task, and what becomes of a run when CUDA fails."""

import pytest
from cupy.cuda import runtime

import workbench as wb
from stubbed_cuda.machine import LAUNCH_OUT_OF_RESOURCES
from support.runs import assert_same_params, blobs
from support.tasks import CASES


def new_run(task, device, **settings):
    return wb.Run(CASES[task].model, CASES[task].load(task), device=device, **settings)


def assert_trains_and_predicts(run, task):
    assert run.fit(progress=False).state == "finished"
    x = run.data.val.arrays()[0]
    assert run.predict(x).shape == (len(x), *CASES[task].shape)


@pytest.mark.parametrize("task", CASES)
def test_every_task_stays_on_its_gpu(gpu, cuda, task):
    assert_trains_and_predicts(new_run(task, gpu, epochs=1, clip_norm=1.0), task)
    assert cuda.busy == {1}


@pytest.mark.parametrize("task", CASES)
def test_no_task_takes_a_context_on_another_gpu(cuda, task):
    run = new_run(task, "gpu:1", epochs=1)
    run.start()
    run.wait()
    assert_trains_and_predicts(run, task)
    wb.nd.waitall()
    assert cuda.contexts == {1}


@pytest.mark.parametrize("model", ["lenet", "convnet", {"name": "vit", "patch": 4, "layers": 1}])
def test_two_gpus_share_augmented_images(cuda, model):
    loader = {"rand_crop": True, "pad": 2}
    run = wb.Run(model, blobs(40), device="gpu:1,gpu:0", epochs=1, batch_size=16, loader=loader)
    assert run.fit(progress=False).state == "finished"
    assert cuda.busy == {0, 1}


@pytest.mark.parametrize("in_background", [False, True])
def test_a_lost_gpu_fails_the_run_which_goes_on_on_the_cpu(cuda, in_background):
    run = new_run("binary", "gpu:1", epochs=2).fit(steps=1, progress=False)
    params = run.params
    cuda.lose(1)
    if in_background:
        run.start()
        run.wait()
    else:
        with pytest.raises(wb.RunError):
            run.fit(progress=False)
    for seen in (run, wb.Run.open(run.dir, data=run.data)):
        assert seen.state == "failed"
        for part in ("gpu(1)", "cudaErrorIllegalAddress", "restart", "run.set(device=", "step 1."):
            assert part in str(seen.error)
        assert_same_params({name: seen.params[name] for name in params}, params)
    run.set(device="cpu")
    assert run.fit(progress=False).state == "finished"
    wb.nd.waitall()


def test_after_a_passing_error_the_run_goes_on_where_it_is(cuda):
    run = new_run("binary", "gpu:1", epochs=2).fit(steps=1, progress=False)
    cuda.fail_once(runtime.CUDARuntimeError(LAUNCH_OUT_OF_RESOURCES))
    with pytest.raises(wb.RunError, match=r"^gpu\(1\) .*cudaErrorLaunchOutOfResources") as caught:
        run.fit(progress=False)
    assert "restart" not in str(caught.value)
    assert run.fit(progress=False).state == "finished"

"""Comparing trials with runs."""

import contextlib
import subprocess
import sys

import workbench as wb
from support.runs import assert_identical


def assert_as_if_run_alone(trial, model, data, **arguments):
    run = trial.open()
    alone = wb.Run(model, data, **arguments | trial.settings, threads=run.config["threads"])
    assert_identical(run, alone.fit(steps=run.progress.step, progress=False))


def outcomes(sweep):
    return [(trial.settings, trial.state, trial.scores) for trial in sweep.trials]


@contextlib.contextmanager
def cluster(folder):
    """A real scheduler on loopback, and two workers that each have a folder of their own."""
    import distributed

    with (
        distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        workers = []
        try:
            for name in "ab":
                (folder / name).mkdir()
                command = [sys.executable, "-m", "distributed.cli.dask_worker"]
                command += [local.scheduler_address, "--no-nanny", "--no-dashboard"]
                command += ["--host=127.0.0.1", "--nthreads=8", "--local-directory=."]
                workers.append(subprocess.Popen(command, cwd=folder / name))
            client.wait_for_workers(2, timeout=120)
            yield client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()

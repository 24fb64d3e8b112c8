"""Comparing trials with runs."""

import workbench as wb
from support.runs import assert_identical


def assert_as_if_run_alone(trial, model, data, **arguments):
    run = trial.open()
    alone = wb.Run(model, data, **arguments | trial.settings, threads=run.config["threads"])
    assert_identical(run, alone.fit(steps=run.progress.step, progress=False))


def outcomes(sweep):
    return [(trial.settings, trial.state, trial.scores) for trial in sweep.trials]

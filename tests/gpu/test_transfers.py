"""What crosses between host and GPU, as the stand-in counts it."""

import math

import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical, blobs
from workbench.runs.step import feed
from workbench.runs.training import pacing

NORMALIZING = {"name": "custom", "layers": ["conv 4 3", "batchnorm", "relu", "dropout", "avgpool"]}
POINT = 4  # steps between two points of a curve


@pytest.fixture(autouse=True)
def _points_by_steps_alone(monkeypatch):
    monkeypatch.setattr(pacing, "_POINT_SECONDS", math.inf)


def crossings_by_step(machine, model, **settings):
    """What crossed during each step of an epoch, and the steps that ended in a point."""
    data = wb.datasets.load(blobs(10 * POINT * 4), val=0)
    run = wb.Run(model, data, **{"batch_size": 4, "epochs": 1, "device": "gpu"} | settings)
    by_step = {}

    def note(event):
        by_step[event.step], machine.crossings = machine.crossings, []

    run.subscribe(note, every=1)
    run.fit(progress=False)
    return by_step, {event.step for event in run.events if event.kind == "progress"}


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("mlp", {}),
        ("lenet", {"schedule": "cosine"}),
        (NORMALIZING, {"class_weights": "balanced"}),
        (NORMALIZING, {"sub_batches": 2, "metrics": ["roc_auc"]}),
        (NORMALIZING, {"device": "all"}),
    ],
)
def test_a_steady_step_neither_transfers_nor_waits(machine, model, settings):
    by_step, points = crossings_by_step(machine, model, **settings)
    assert (len(by_step), len(points)) == (10 * POINT, 11)
    assert "upload" in {crossing.kind for crossing in by_step.pop(1)}
    for step, crossings in by_step.items():
        downloads = 2 * (step in points)  # the sums, and the samples' scores or their outputs
        assert [c.kind for c in crossings if c.kind != "peer"] == ["download"] * downloads, step


def test_a_point_reads_only_sums_and_two_numbers_a_sample(machine):
    by_step, _ = crossings_by_step(machine, "mlp")
    assert by_step[1 + POINT] == [("download", POINT * 3 * 4), ("download", POINT * 4 * 2 * 4)]


def test_data_that_does_not_fit_arrives_without_waiting(machine, monkeypatch):
    monkeypatch.setattr(feed, "_SHARE_OF_SPARE_MEMORY", 0)
    by_step, points = crossings_by_step(machine, "mlp")
    steady = {tuple(crossings) for step, crossings in by_step.items() if step not in points}
    assert steady == {(("upload", 4 * 16 * 16), ("upload", 4 * 4))}  # as bytes, and the labels


def test_data_that_fits_is_uploaded_once_and_trains_alike(machine):
    x, y = blobs(2500)
    data = wb.datasets.load((x.repeat(16, axis=1), y))
    settings = {"model": {"name": "mlp", "hidden": [2]}, "data": data, "device": "gpu", "epochs": 2}
    run = wb.Run(**settings)
    run.subscribe(lambda event: run.inspect().layers(), every=10)
    run.fit(progress=False)
    sizes = [split.arrays()[0].nbytes for split in (data.train, data.val)]
    uploads = [c.nbytes for c in machine.crossings if c.kind == "upload"]
    assert uploads.count(sizes[0]) == 1
    assert machine.used(0) < sizes[1]  # at rest, the run holds only its parameters
    machine.crossings, machine.capacity = [], int(1.9 * sizes[0])
    assert_identical(wb.Run(**settings).fit(progress=False), run)


def test_the_log_is_not_blind(machine):
    x = wb.nd.array(np.ones(3), wb.gpu())
    x.sum().asscalar()
    x.as_in_context(wb.gpu(1)).wait_to_read()
    assert [c.kind for c in machine.crossings] == ["upload", "download", "peer", "wait", "wait"]

import struct
from collections import defaultdict

import pytest
from tensorboardX.proto.event_pb2 import Event

import workbench as wb


def scalars(folder):
    """Each record is its length, a checksum, an event and another checksum."""
    found = defaultdict(list)
    for file in folder.iterdir():
        content = file.read_bytes()
        while content:
            (size,) = struct.unpack_from("<Q", content)
            event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
            for value in event.summary.value:
                found[value.tag].append((event.step, value.simple_value))
    return found


def test_a_run_is_written_once_however_often_it_is_exported(data, tmp_path):
    run = wb.Run("mlp", data, batch_size=50, epochs=1).fit(progress=False)
    run.to_tensorboard()
    folder = run.fit(2, progress=False).to_tensorboard()
    assert folder == tmp_path.resolve() / "tensorboard" / "run-001"
    found = scalars(folder)
    expected = [(4 * row["epoch"], pytest.approx(row["val_accuracy"])) for row in run.history]
    assert found["accuracy/val"] == expected
    steps, losses = run.curves.get("train_loss", by="step")
    assert found["loss/train"] == list(zip(steps, map(pytest.approx, losses), strict=True))
    assert found["lr"][-1] == (8, pytest.approx(0.001))


def test_a_loop_that_counts_only_epochs_has_those_as_steps():
    with wb.watch() as watch:
        watch.epoch(val_loss=0.5)
        watch.epoch(val_loss=0.25)
    assert scalars(watch.to_tensorboard("logs")) == {"loss/val": [(1, 0.5), (2, 0.25)]}


def test_another_runs_curves_are_neither_mixed_in_nor_lost():
    def exported(dir, loss):
        with wb.watch(dir=dir) as watch:
            watch.step(loss=loss)
        return watch.to_tensorboard()

    folder = exported("a/same", 1.0)
    with pytest.raises(FileExistsError, match="another run"):
        exported("b/same", 2.0)
    assert scalars(folder) == {"loss/train": [(1, 1.0)]}

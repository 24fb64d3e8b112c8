import os

import pytest

import workbench as wb
from support.mirror import mnist_mirror
from workbench.data.sources.download import download
from workbench.data.sources.public import MNIST_FILES

LABELS = "train-labels-idx1-ubyte.gz"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    with mnist_mirror(tmp_path, monkeypatch) as served_and_requests:
        yield served_and_requests


def test_downloads_once_with_a_progress_bar(mirror, capsys):
    _, requests = mirror
    assert len(wb.datasets.load("mnist").train) == 200
    assert "100%" in capsys.readouterr().err
    wb.datasets.load("mnist")
    assert len(requests) == 4


def test_a_callback_replaces_the_bar(mirror):
    served, reports = mirror[0], []
    wb.datasets.load("mnist", progress=lambda *report: reports.append(report))
    size = (served / LABELS).stat().st_size
    assert (LABELS, size, size) in reports


def test_a_damaged_copy_is_fetched_again(mirror, tmp_path):
    wb.datasets.load("mnist")
    (tmp_path / "cache/datasets/mnist" / LABELS).write_bytes(b"oops")
    assert len(wb.datasets.load("mnist").train) == 200
    assert mirror[1][4:] == [f"/mnist/{LABELS}"]


def test_a_wrong_checksum_is_refused_and_not_kept(mirror, tmp_path):
    (mirror[0] / LABELS).write_bytes(b"tampered")
    with pytest.raises(OSError, match=f"Could not download {LABELS}.*wrong checksum"):
        wb.datasets.load("mnist")
    kept = [path.name for path in (tmp_path / "cache/datasets/mnist").iterdir()]
    assert kept == ["train-images-idx3-ubyte.gz"]


def test_the_next_mirror_is_tried(mirror, monkeypatch):
    base = os.environ["WORKBENCH_DATA_MIRROR"]
    monkeypatch.delenv("WORKBENCH_DATA_MIRROR")
    folder = download("mnist", [f"{base}/gone/", f"{base}/mnist/"], MNIST_FILES, None)
    assert len(list(folder.iterdir())) == 4

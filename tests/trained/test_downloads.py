"""A download tells of its progress, and can be cancelled."""

import threading
import time
from pathlib import Path

import pytest
from huggingface_hub import constants

import workbench as wb
from golden.model_zoo import PRETRAINED
from support.hub import PIECE, slow_hub
from support.runs import wait_until


class Cancel(ValueError):
    """Of a kind that loading would otherwise reword."""


@pytest.fixture
def server(data, tmp_path, monkeypatch):
    with slow_hub(data, tmp_path, monkeypatch) as running:
        yield running


def weights_in(calls):
    return [call[1:] for call in calls if call[0] == "model.safetensors"]


def large_files(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.stat().st_size >= PIECE]


@pytest.mark.parametrize("kind", ["url", "hub"])
def test_progress_is_told_on_the_callers_thread(server, data, kind):
    calls, threads, usual = [], set(), constants.DOWNLOAD_CHUNK_SIZE

    def progress(*call):
        calls.append(call)
        threads.add(threading.current_thread())

    model = wb.model.load(server.sources[kind], progress=progress)
    assert (model.source, model.classes) == (server.sources[kind], data.classes)
    counts = [done for done, _ in weights_in(calls)]
    assert counts == sorted(counts)
    assert len(set(counts)) > 3
    assert weights_in(calls)[-1] == (server.size, server.size)
    assert threads == {threading.current_thread()}
    assert usual == constants.DOWNLOAD_CHUNK_SIZE
    gets = server.gets
    assert not wb.Run(server.sources[kind], data).transfer.new
    assert server.gets == gets + (kind == "url")


@pytest.mark.long_after(1)
@pytest.mark.parametrize("is_stalled", [False, True])
@pytest.mark.parametrize("kind", ["url", "hub"])
def test_what_progress_raises_cancels_and_a_later_try_works(server, data, kind, is_stalled):
    server.stall_at, calls = 2 * PIECE if is_stalled else None, []

    def progress(what, done, total):
        if what == "model.safetensors" and done:
            calls.append(time.monotonic())
        if len(calls) == 3:
            raise Cancel("enough")

    with pytest.raises(Cancel, match=r"^enough$"):
        wb.model.load(server.sources[kind], progress=progress)
    assert time.monotonic() - calls[-1] < 5
    server.wake.set()
    wait_until(lambda: not any(t.name.startswith("fetching") for t in threading.enumerate()), 20)
    assert len(calls) == 3
    assert [path for path in large_files(server.cache) if path.suffix != ".incomplete"] == []
    assert wb.model.load(server.sources[kind]).classes == data.classes


def test_urls_that_go_wrong_or_do_not_tell_their_size(server):
    url, calls = server.sources["url"], []
    with pytest.raises(OSError, match=r"Could not download .*404"):
        wb.model.load(f"{server.url}/none.zip")
    server.cut_at = PIECE
    with pytest.raises(OSError, match="Could not download"):
        wb.model.load(url)
    server.has_length = False
    with pytest.raises(ValueError, match=f"^{url}: it is no intact safetensors file"):
        wb.model.load(url)
    server.cut_at = None
    wb.model.load(url, progress=lambda *call: calls.append(call))
    assert {total for _, total in weights_in(calls)} == {None, server.size}
    assert list(server.cache.iterdir()) == []


def test_the_real_hub(pretrained, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("cache").absolute()))
    size, calls = pretrained.stat().st_size, []

    def cancel(what, done, total):
        if total == size and done:
            raise Cancel

    with pytest.raises(Cancel):
        wb.model.load(PRETRAINED, progress=cancel)
    model = wb.model.load(PRETRAINED, progress=lambda *call: calls.append(call))
    assert model.shape == (3, 224, 224)
    assert any(0 < done < size for done, _ in weights_in(calls))
    assert weights_in(calls)[-1] == (size, size)

"""Running a benchmark's function in a kernel, with Chromium showing what it returns."""

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent


@contextlib.contextmanager
def showing(module, call):
    """A notebook whose cell is `module.call`, and the folder that its kernel works in."""
    from playwright.sync_api import sync_playwright

    sys.path.insert(0, str(HERE.parent / "tests"))
    from support.lab import QUIET, VIEWPORT, Notebook, find_chromium, serve

    cell = f"import sys; sys.path.append({str(HERE)!r})\nimport {module}\n{module}.{call}"
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)
        with serve(Path(scratch, "lab")) as server, browser.new_context(viewport=VIEWPORT) as tabs:
            notebook = Notebook(tabs, server)
            notebook.run_cell(0, cell)
            yield notebook, server.folder


def send(path, value):
    """To the other process, through a file."""
    path.with_suffix(".partial").write_text(json.dumps(value), encoding="utf-8")
    path.with_suffix(".partial").rename(path)


def receive(path, poll_seconds=0.05):
    while not path.exists():
        time.sleep(poll_seconds)
    value = json.loads(path.read_bytes())
    path.unlink()
    return value

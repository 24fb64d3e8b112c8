import pytest
from playwright.sync_api import expect, sync_playwright

from support.lab import QUIET, VIEWPORT, Notebook, find_chromium, serve

expect.set_options(timeout=60_000)


@pytest.fixture
def server(tmp_path):
    with serve(tmp_path / "lab") as running:
        yield running


@pytest.fixture
def context():
    if (chromium := find_chromium()) is None:
        pytest.skip("no Chromium or Chrome on PATH, and WORKBENCH_BROWSER names none")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_context(viewport=VIEWPORT)
        browser.close()


@pytest.fixture
def notebook(context, server):
    tab = Notebook(context, server)
    tab.show_workbench()
    yield tab
    assert not tab.errors

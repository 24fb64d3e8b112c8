"""Time what a newcomer waits for after pressing Start, in real JupyterLab and Chromium.

The first start has an empty kernel cache; each later one has a new server and kernel.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.lab import QUIET, VIEWPORT, Notebook, find_chromium, serve

PASSED_080 = "document.querySelector('.wb-plot')._fullData[2].y?.some(y => y > 0.8)"


def press_start(browser, folder):
    with serve(folder) as server, browser.new_context(viewport=VIEWPORT) as context:
        notebook = Notebook(context, server)
        notebook.show_workbench()
        time.sleep(2)  # a person looks before pressing
        started = time.perf_counter()
        notebook.button("Start").click()
        notebook.wait_for_more_points([0, 0])
        first_point = time.perf_counter() - started
        notebook.page.wait_for_function(PASSED_080, polling=50)
        learned = time.perf_counter() - started
    return f"first point {first_point:.2f} s, validation accuracy above 0.80 {learned:.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        os.environ |= {"WORKBENCH_CACHE_DIR": f"{scratch}/cache", "NUMBA_CACHE_DIR": ""}
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)
        for number in range(1 + options.rounds):
            times = press_start(browser, Path(scratch, str(number)))
            print(f"{'cached' if number else 'first ever'}: {times}", flush=True)


if __name__ == "__main__":
    main()

"""Record the README's animation: a real run in JupyterLab, steered in Chromium, in real time."""

import argparse
import base64
import contextlib
import io
import itertools
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import workbench as wb

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from support.lab import QUIET, Notebook, find_chromium, serve  # noqa: E402

SETTINGS = {"optimizer": "sgd", "lr": 0.001, "epochs": 6}  # too slow a rate, until steered
CELL = f"""from workbench_widgets import Workbench

Workbench({", ".join(f"{name}={value!r}" for name, value in SETTINGS.items())})""".replace("'", '"')
VIEWPORT = {"width": 1180, "height": 740}
FRAME_MS, MOST_SECONDS, MOST_BYTES = 80, 20, 1_500_000

# A headless browser draws no pointer.
POINTER = """() => {
    const dot = document.body.appendChild(document.createElement("div"));
    dot.style.cssText = `position: fixed; z-index: 99999; width: 20px; height: 20px; margin: -10px;
        left: 60%; top: 55%; border: 2px solid #fff; border-radius: 50%; background: #0009;
        pointer-events: none; transition: left 0.4s, top 0.4s`;
    window.pointAt = ({ x, y, width, height }) =>
        Object.assign(dot.style, { left: `${x + 0.8 * width}px`, top: `${y + 0.7 * height}px` });
}"""


def steer(notebook):
    page = notebook.page

    def click(target):
        page.evaluate("box => { pointAt(box) }", target.bounding_box())
        page.wait_for_timeout(500)
        target.click()

    page.wait_for_timeout(400)
    click(notebook.button("Start"))
    notebook.wait_for_more_points([3, 3])
    click(rate := notebook.field("Learning rate"))
    rate.select_text()
    rate.press_sequentially("0.1\n", delay=120)
    click(notebook.button("Apply to this run"))
    notebook.wait_for_state("Finished")
    page.wait_for_timeout(500)
    click(notebook.panel.get_by_role("tab", name="Mistakes"))
    notebook.panel.locator(".wb-page img").first.wait_for()
    page.wait_for_timeout(2000)


@contextlib.contextmanager
def filming(page):
    """Gives a list, which gets the seconds and the PNG of each frame that the page paints."""
    frames, browser = [], page.context.new_cdp_session(page)

    def take(frame):
        frames.append((frame["metadata"]["timestamp"], base64.b64decode(frame["data"])))
        browser.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

    browser.on("Page.screencastFrame", take)
    browser.send("Page.startScreencast", {"format": "png"})
    yield frames
    browser.send("Page.stopScreencast")
    frames.sort()  # they are encoded side by side, and may overtake each other
    frames.append((time.time(), frames[-1][1]))


def as_gif(frames):
    """All frames share one palette, so that only what changes is stored."""
    start = frames[0][0]
    slots = {round((seconds - start) * 1000 / FRAME_MS): png for seconds, png in frames}
    durations = [FRAME_MS * (then - now) for now, then in itertools.pairwise(slots)] + [FRAME_MS]
    pictures = [Image.open(io.BytesIO(png)).convert("RGB") for png in slots.values()]
    samples = pictures[:: -(len(pictures) // 6)]
    sheet = Image.new("RGB", (pictures[0].width, pictures[0].height * len(samples)))
    for row, picture in enumerate(samples):
        sheet.paste(picture, (0, row * picture.height))
    palette = sheet.quantize(223, Image.Quantize.MAXCOVERAGE)
    greys = [level for level in range(255, 0, -8) for _ in "RGB"]  # or they would be tinted
    palette.putpalette(greys + palette.getpalette()[: 3 * 223])
    first, *rest = (own.quantize(palette=palette, dither=Image.Dither.NONE) for own in pictures)
    first.save(gif := io.BytesIO(), "GIF", append_images=rest, duration=durations, loop=0)
    return gif.getvalue(), sum(durations) / 1000


def record(scratch):
    wb.Run("lenet", "fashion-sample", dir=scratch / "warm-up", **SETTINGS).fit(1, progress=False)
    with serve(scratch / "lab") as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)
        notebook = Notebook(browser.new_context(viewport=VIEWPORT), server)
        notebook.command("application:toggle-left-area")
        notebook.run_cell(0, CELL)
        notebook.wait_for_chart("true")
        notebook.page.wait_for_timeout(5000)  # the panel loads its kernels
        notebook.page.evaluate(POINTER)
        with filming(notebook.page) as frames:
            steer(notebook)
    return frames


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "docs" / "workbench.gif")
    out = parser.parse_args().out
    with tempfile.TemporaryDirectory() as scratch:
        gif, seconds = as_gif(record(Path(scratch)))
    if seconds > MOST_SECONDS:
        sys.exit(f"It took {seconds:.0f} s, so this machine is too busy or too slow to record on")
    if len(gif) > MOST_BYTES:
        sys.exit(f"It would take {len(gif):,} bytes, which is more than {MOST_BYTES:,}")
    out.write_bytes(gif)
    print(f"{out}: {seconds:.1f} s, {len(gif):,} bytes")


if __name__ == "__main__":
    main()

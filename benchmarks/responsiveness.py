"""How soon Pause acts, and what a long run's chart costs, in real JupyterLab. Exits with 1 if a
target is missed."""

import argparse
import random
import statistics
import sys
import time
from functools import partial
from pathlib import Path
from threading import Thread

from gauge import ENDLESS, judge, paired_ratios
from in_lab import receive, send, showing
from networks import NETWORKS

import workbench as wb

SHORT, LONG = 1_000, 1_000_000
FRAMES, FRAME_SECONDS = 6, 0.35

# Presses Pause, and gives the clock then and once the page says "Paused".
PRESS = """async button => {
    const pressed = Date.now();
    button.click();
    while (!document.querySelector('.wb-state').textContent.includes('Paused')) {
        await new Promise(resolve => setTimeout(resolve, 4));
    }
    return [pressed, Date.now()];
}"""


def lenet():
    """Runs in the kernel. The event "paused" comes after the checkpoint is on disk."""
    from workbench_widgets import Workbench

    run = NETWORKS["lenet"].run("lenet", **ENDLESS)
    run.subscribe(lambda e: e.values.get("state") == "paused" and send(Path("at"), time.time()))
    run.start()
    return Workbench(run)


def check_pause(rounds):
    waits = random.Random(0)
    with showing("responsiveness", "lenet()") as (notebook, folder):
        notebook.wait_for_more_points([3, 3])
        for tab in ("Curves", "Inside"):
            notebook.open_tab(tab)
            acted, shown = [], []
            for _ in range(rounds):
                time.sleep(waits.uniform(1, 2))
                pressed, seen = notebook.button("Pause").evaluate(PRESS)
                acted.append(1000 * receive(folder / "at") - pressed)
                shown.append(seen - pressed)
                notebook.button("Resume").click()
                notebook.wait_for_state("Running")
            yield judge(f"Pause acts, on the tab {tab}", acted, at_most=300, unit=" ms")
            yield judge("  and the page says so", shown, at_most=300, unit=" ms")


def two_charts():
    """Runs in the kernel. On request a run takes some steps, each a point and a frame."""
    import ipywidgets as widgets

    from workbench_widgets import ChartPanel

    panels, costs = {}, []
    for steps in (SHORT, LONG):
        model = {"name": "mlp", "hidden": [16]}
        run = wb.Run(model, "fashion-sample", batch_size=10, threads=1, **ENDLESS)
        panels[steps] = ChartPanel(run.fit(steps=steps, progress=False))
        monitor = panels[steps]._monitor
        monitor.redraw = partial(_timed, monitor.redraw, costs)

    def serve():
        while run := panels[receive(Path("turn"))].run:
            costs.clear()
            for _ in range(FRAMES):
                run.step()
                time.sleep(FRAME_SECONDS)
            send(Path("costs"), costs)

    Thread(target=serve, daemon=True).start()
    return widgets.VBox(list(panels.values()))


def _timed(action, costs):
    started = time.thread_time()
    action()
    costs.append(time.thread_time() - started)


def check_long_chart(rounds):
    with showing("responsiveness", "two_charts()") as (notebook, folder):
        notebook.page.locator(".wb-plot .main-svg").last.wait_for(timeout=400_000)
        browser = notebook.page.context.new_cdp_session(notebook.page)
        browser.send("Performance.enable", {"timeDomain": "threadTicks"})
        parts = {SHORT: [], LONG: []}

        def busy_seconds():
            metrics = browser.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        def frame_seconds(steps):
            before = busy_seconds()
            send(folder / "turn", steps)
            kernel = sum(receive(folder / "costs"))
            parts[steps].append((kernel / FRAMES, (busy_seconds() - before) / FRAMES))
            return sum(parts[steps][-1])

        turns = partial(frame_seconds, LONG), partial(frame_seconds, SHORT)
        for turn in turns:
            turn()  # warms the page up
        ratios = list(paired_ratios(*turns, rounds))
        for steps, costs in parts.items():
            kernel, page = (1000 * statistics.median(part) for part in zip(*costs, strict=True))
            print(f"At step {steps:,}: {kernel:.2f} ms in the kernel, {page:.1f} in the page")
        yield judge("A million steps' frame, against a thousand's", ratios, at_most=1.1)


def main():
    checks = {"pause": check_pause, "chart": check_long_chart}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", nargs="+", choices=checks, default=list(checks))
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    met = [is_met for name in options.checks for is_met in checks[name](options.rounds)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())

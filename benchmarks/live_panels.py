"""What live panels cost a run, in real JupyterLab. Exits with 1 if that is 5% or more.

Two runs take turns in one kernel, one of them on show. Chromium draws on the same cores, without
a graphics card. The first seconds, in which the panels redraw more often, are left out.
"""

import argparse
import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from threading import Event, Thread

from gauge import ENDLESS, judge, paired_ratios, speed_of
from networks import NETWORKS

HERE = Path(__file__).resolve().parent
CELL = """
import sys; sys.path.append({here!r})
import live_panels
live_panels.compare({name!r}, {rounds})
"""
SECONDS, OPENING_SECONDS = 3, 8


def compare(name, rounds):
    """Runs in the kernel. The cell ends at once, as it does for someone who presses Start."""
    from workbench_widgets import Workbench

    shown, unseen = (NETWORKS[name].run(f"{name}-{i}", **ENDLESS) for i in range(2))

    gates = {shown: Event(), unseen: Event()}

    def turn(run, seconds=SECONDS):
        gates[run].set()
        speed = speed_of(run, seconds)
        gates[run].clear()
        time.sleep(0.2)
        return speed

    def measure():
        for run, gate in gates.items():
            run.subscribe(lambda event, gate=gate: event.kind == "progress" and gate.wait())
            run.start()
            turn(run, OPENING_SECONDS)
        ratios = list(paired_ratios(partial(turn, shown), partial(turn, unseen), rounds))
        Path("partial").write_text(json.dumps(ratios), encoding="utf-8")
        Path("partial").rename(f"{name}.json")

    panels = Workbench(shown)
    Thread(target=measure).start()
    return panels


def main():
    from playwright.sync_api import sync_playwright

    sys.path.insert(0, str(HERE.parent / "tests"))
    from support.lab import QUIET, VIEWPORT, Notebook, find_chromium, serve

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=["mlp", "lenet"])
    parser.add_argument("--rounds", type=int, default=15)
    options, met = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)
        for name in options.networks:
            folder = Path(scratch, name)
            with serve(folder) as server, browser.new_context(viewport=VIEWPORT) as context:
                notebook = Notebook(context, server)
                notebook.run_cell(1, CELL.format(here=str(HERE), name=name, rounds=options.rounds))
                notebook.wait_for_more_points([1, 1])
                while not (result := folder / f"{name}.json").exists():
                    time.sleep(1)
            ratios = json.loads(result.read_text(encoding="utf-8"))
            met.append(judge(f"{name} with live panels", ratios, at_least=0.95))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())

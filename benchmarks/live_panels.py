"""What live panels cost a run, in real JupyterLab. Exits with 1 if that is 5% or more.

Two runs take turns in one kernel, one of them on show. Chromium draws on the same cores, without
a graphics card. The first seconds, in which the panels redraw more often, are left out.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path
from threading import Event, Thread

from gauge import ENDLESS, judge, paired_ratios, speed_of
from in_lab import receive, send, showing
from networks import NETWORKS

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
        send(Path("ratios"), ratios)

    panels = Workbench(shown)
    Thread(target=measure).start()
    return panels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=["mlp", "lenet"])
    parser.add_argument("--rounds", type=int, default=41)
    options, met = parser.parse_args(), []
    for name in options.networks:
        with showing("live_panels", f"compare({name!r}, {options.rounds})") as (notebook, folder):
            notebook.wait_for_more_points([1, 1])
            ratios = receive(folder / "ratios", poll_seconds=1)
        met.append(judge(f"{name} with live panels", ratios, at_least=0.95))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())

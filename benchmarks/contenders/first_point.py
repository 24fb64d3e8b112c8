"""Starts a run as the panel does, and answers at its first point: NETWORK FOLDER."""

import queue
import sys
import time

from contest import answer

import workbench as wb

network, folder = sys.argv[1:]
data, points = wb.datasets.load("fashion-sample"), queue.Queue()
started = time.perf_counter()
run = wb.Run(network, data, device="cpu", dir=folder)
run.subscribe(lambda event: event.kind == "progress" and points.put(event))
run.start()
point = points.get(timeout=300)
answer(speed=1 / (time.perf_counter() - started), loss=point.values["train_loss"])
run.stop()

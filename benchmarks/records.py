"""Time an epoch over some records and over ten times as many, and measure the memory of each.
Exits with 1 if a ratio misses its target.

Each measurement has a new process, and covers opening the file too.
"""

import argparse
import io
import multiprocessing
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
from PIL import Image

import workbench as wb

FACTOR, MOST_TIME, MOST_MEMORY = 10, 12, 1.1
SHAPE, STORED_SIDE, BATCH_SIZE = (3, 64, 64), 72, 100


def write_records(path, count):
    x, y = wb.datasets.load("fashion-sample").val.arrays()
    records = []
    for image, label in zip(x, y.tolist(), strict=True):
        picture = Image.fromarray(image[0]).resize((STORED_SIDE, STORED_SIDE)).convert("RGB")
        picture.save(jpeg := io.BytesIO(), "JPEG")
        records.append(wb.recordio.pack(wb.recordio.IRHeader(0, label, 0, 0), jpeg.getvalue()))
    with wb.recordio.MXRecordIO(path, "w") as file:
        for number in range(count):
            file.write(records[number % len(records)])
    return path


def epoch(path):
    """Seconds, and the most bytes that the process held at any of the run's events."""
    process, held = psutil.Process(), []
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        batches = wb.io.ImageRecordIter(
            path_imgrec=path,
            data_shape=SHAPE,
            batch_size=BATCH_SIZE,
            shuffle=True,
            rand_crop=True,
            rand_mirror=True,
            scale=1 / 255,
        )
        run = wb.Run("mlp", batches, epochs=1, dir=folder)
        run.subscribe(lambda event: held.append(process.memory_info().rss))
        run.fit(progress=False)
        return time.perf_counter() - started, max(held)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000, help="in the smaller file")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    counts = options.records, FACTOR * options.records
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as processes,
    ):
        paths = [write_records(Path(folder, f"{count}.rec"), count) for count in counts]
        processes.submit(epoch, paths[0]).result()  # compiles the kernels
        results = list(processes.map(epoch, paths * options.rounds))
    medians = [list(map(statistics.median, zip(*results[i::2], strict=True))) for i in (0, 1)]
    for count, (seconds, held) in zip(counts, medians, strict=True):
        print(f"{count:9,} records {seconds:6.1f} s {held / 1e6:6.0f} MB")
    time_ratio, memory_ratio = (large / small for small, large in zip(*medians, strict=True))
    print(f"{time_ratio:.1f}× the time (target {MOST_TIME}×)")
    print(f"{memory_ratio:.2f}× the memory (target {MOST_MEMORY}×)")
    return int(time_ratio > MOST_TIME or memory_ratio > MOST_MEMORY)


if __name__ == "__main__":
    sys.exit(main())

"""The model "auto" on 100 photos a class, beside fine-tuning the same network in PyTorch.

Exits with 1 if it is more than 2 points behind.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from gauge import judge

import workbench as wb

PER_CLASS, TESTED_PER_CLASS = 100, 100


def drawn(folder, copy):
    """Links to photos for training and for testing, in a folder for each class."""
    for own in sorted(path for path in folder.iterdir() if path.is_dir()):
        photos = np.random.default_rng(0).permutation(sorted(own.iterdir()))
        for number, photo in enumerate(photos[: PER_CLASS + TESTED_PER_CLASS]):
            link = copy / ("learn" if number < PER_CLASS else "score") / own.name / photo.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(photo.resolve())
    return copy / "learn", copy / "score"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with 200 photos or more in each class's folder")
    parser.add_argument(
        "--peer", default=sys.executable, help="a Python with transformers and torchvision"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        learn, score = drawn(options.folder, Path(folder))
        started = time.perf_counter()
        run = wb.Run("auto", learn, dir=Path(folder, "run")).fit(progress=False)
        seconds, ours = time.perf_counter() - started, run.evaluate(score)["accuracy"]
        print(f"{run.choice}\nWorkbench: {ours:.3f} in {seconds:.0f} s", flush=True)
        script = Path(__file__).with_name("contenders") / "fine_tuning.py"
        command = [options.peer, script, run.transfer.source, learn, score]
        theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(f"PyTorch: {theirs['accuracy']:.3f} in {theirs['seconds']:.0f} s")
    return int(not judge("Lead", [100 * (ours - theirs["accuracy"])], at_least=-2, unit=" points"))


if __name__ == "__main__":
    sys.exit(main())

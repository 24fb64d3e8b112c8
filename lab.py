"""Open the workbench in JupyterLab, from a checkout: `python lab.py`.

The first time, this builds `.venv` and installs into it. Other options go to `workbench lab`.
"""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

from scripts.environment import ROOT, install, program

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--venv", type=Path, default=ROOT / ".venv", help="the virtual environment")
options, others = parser.parse_known_args()
install(options.venv)

# On copies of the notebooks, since the tests compare the originals with what they print.
work = "--dir", str(ROOT / "my-work")
command = [program(options.venv, "workbench"), "lab", *work, "--allow-root", *others]
if os.name != "nt":
    os.execv(command[0], command)
lab = subprocess.Popen(command)  # Windows cannot put it in this process's place
signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for JupyterLab to answer
sys.exit(lab.wait())

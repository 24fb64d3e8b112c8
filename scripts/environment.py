"""Build the virtual environment of a checkout: `python scripts/environment.py FOLDER [EXTRA]`.

With no folder, it only checks the Python that runs it. This file keeps to what Python 3.8 can
read, so that one which came with the system gets to say that it is too old.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OLDEST = (3, 11)
NEWEST_ON_INTEL_MACS = (3, 13)  # llvmlite has no wheels for them after that


def program(folder: Path, name: str) -> str:
    return str(folder / ("Scripts" if os.name == "nt" else "bin") / name)


def objection() -> str:
    """Why the workbench cannot be installed with this Python, or else nothing."""
    version = sys.version_info[:2]
    found = f"{sys.executable} is Python {version[0]}.{version[1]}"
    if version < OLDEST:
        return f"{found}, and the workbench needs {OLDEST[0]}.{OLDEST[1]} or later."
    is_intel_mac = sys.platform == "darwin" and os.uname().machine == "x86_64"
    if is_intel_mac and version > NEWEST_ON_INTEL_MACS:
        return f"{found}, and on an Intel Mac the workbench needs 3.11, 3.12 or 3.13."
    return ""


def is_usable(folder: Path) -> bool:
    """Whether it is an environment whose Python is still there, and will do."""
    try:
        asked = subprocess.run([program(folder, "python"), __file__], capture_output=True)
    except OSError:
        return False
    return asked.returncode == 0


def create(folder: Path) -> None:
    """Keep an environment that is usable, and build any other anew."""
    if is_usable(folder):
        return
    if problem := objection():
        sys.exit(f"{problem} Install one from python.org, and run this again with it.")
    is_stale = (folder / "pyvenv.cfg").exists()
    if is_stale and ROOT not in folder.resolve().parents:
        sys.exit(f"The Python of {folder} will not do. Delete that folder, or name another.")
    print(f"Building {folder} with {sys.executable}", flush=True)
    venv.create(folder, clear=is_stale, symlinks=os.name != "nt")


def install(folder: Path, extra: str = "") -> None:
    """Install the checkout, unless that has been done since its dependencies last changed."""
    create(folder)
    stamp = folder / (f".installed-{extra}" if extra else ".installed")
    if stamp.exists() and stamp.stat().st_mtime >= (ROOT / "pyproject.toml").stat().st_mtime:
        return
    python, wanted = program(folder, "python"), f"{ROOT}[{extra}]" if extra else str(ROOT)
    _run(python, "-m", "ensurepip", "--default-pip")
    _run(python, "-m", "pip", "install", "uv")
    # uv takes a fraction of pip's time, but reads no pip.conf, and so may find no index.
    quickly = [program(folder, "uv"), "pip", "install", "--python", python, "--compile-bytecode"]
    if subprocess.call([*quickly, "--editable", wanted]):
        _run(python, "-m", "pip", "install", "--editable", wanted)
    _run(python, "-m", "compileall", "-q", str(ROOT / "workbench"), str(ROOT / "widgets"))
    stamp.write_text("done\n", encoding="utf-8")


def _run(*command: str) -> None:
    if subprocess.call(command):
        sys.exit(f"This step failed, for the reason above: {' '.join(command)}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        install(Path(sys.argv[1]), *sys.argv[2:])
    else:
        sys.exit(objection() or None)

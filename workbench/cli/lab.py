"""Copy the example notebooks here, and open JupyterLab. Other options go to JupyterLab."""

import argparse
import contextlib
import os
from pathlib import Path

FIRST_NOTEBOOK = "01-first-run.ipynb"

# Defaults for JupyterLab, which the user's own settings override: its question about news would
# cover the panel. binder/start names this folder too.
_CONFIG = Path(__file__).parent / "jupyter"


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, default=Path(), help="where to work (default: here)")


def run(options: argparse.Namespace, jupyter_options: list[str]) -> int:
    from jupyterlab.labapp import LabApp

    notebook = place_notebooks(options.dir.expanduser().resolve())
    places = os.environ.get("JUPYTER_CONFIG_PATH"), str(_CONFIG)
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, places))
    # In this process, so that Jupyter itself handles Ctrl-C and kernels use this Python.
    LabApp.launch_instance(
        [
            f"--ServerApp.root_dir={notebook.parent}",
            f"--LabApp.default_url=/lab/tree/{notebook.name}",
            *jupyter_options,
        ]
    )
    return 0


def place_notebooks(folder: Path) -> Path:
    """Copy the notebooks into `folder`, unless the first is there. No file is overwritten."""
    here = Path(__file__).parent
    packaged, in_checkout = here / "notebooks", here.parents[1] / "notebooks"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / FIRST_NOTEBOOK).exists():
        for source in (packaged if packaged.is_dir() else in_checkout).glob("[0-9]*.ipynb"):
            with contextlib.suppress(FileExistsError), (folder / source.name).open("xb") as file:
                file.write(source.read_bytes())
    return folder / FIRST_NOTEBOOK

"""Open JupyterLab on the first notebook. Other options go to JupyterLab."""

import argparse
import contextlib
from pathlib import Path

FIRST_NOTEBOOK = "01-first-run.ipynb"


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, default=Path(), help="where to work (default: here)")


def run(options: argparse.Namespace, jupyter_options: list[str]) -> int:
    from jupyterlab.labapp import LabApp

    notebook = place_notebook(options.dir.expanduser().resolve())
    # In this process, so that Jupyter itself handles Ctrl-C and kernels use this Python.
    LabApp.launch_instance(
        [
            f"--ServerApp.root_dir={notebook.parent}",
            f"--LabApp.default_url=/lab/tree/{notebook.name}",
            *jupyter_options,
        ]
    )
    return 0


def place_notebook(folder: Path) -> Path:
    """Copy the first notebook into `folder`, unless a file of its name is there."""
    here = Path(__file__).parent
    packaged, in_checkout = here / "notebooks", here.parents[1] / "notebooks"
    content = ((packaged if packaged.is_dir() else in_checkout) / FIRST_NOTEBOOK).read_bytes()
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError), (folder / FIRST_NOTEBOOK).open("xb") as file:
        file.write(content)
    return folder / FIRST_NOTEBOOK

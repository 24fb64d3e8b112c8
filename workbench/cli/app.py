"""Open the workbench as a page of its own, without a notebook around it."""

import argparse
import html
import json
import secrets
import tempfile
import threading
import webbrowser
from pathlib import Path

_CELL = """\
import os
from workbench_widgets import Workbench

os.chdir({folder!r})
Workbench().add_class("wb-alone")
"""


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, default=Path(), help="where to work (default: here)")
    parser.add_argument("--port", type=int, default=8866, help="the first one to try")
    parser.add_argument("--theme", choices=("light", "dark"), default="light")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(options: argparse.Namespace) -> int:
    from voila.app import Voila

    class App(Voila):  # type: ignore[misc]
        """Voilà leaves the token out of the address that it prints, and of the one it opens."""

        @property
        def display_url(self) -> str:
            return f"{self.connection_url}?token={self.token}"

        def launch_browser(self) -> None:
            _open_privately(self.display_url, Path(scratch))

    if not 0 < options.port < 65536:
        raise ValueError(f"--port must be from 1 to 65535, not {options.port}")
    (folder := options.dir.expanduser().resolve()).mkdir(parents=True, exist_ok=True)
    # Voilà serves the pictures around its notebook without a token, so that stands apart.
    with tempfile.TemporaryDirectory(prefix="workbench-app-") as scratch:
        App.launch_instance(
            [
                str(_write_notebook(Path(scratch, "served"), folder)),
                "--Voila.ip=127.0.0.1",
                f"--token={secrets.token_hex(24)}",
                f"--port={options.port}",
                f"--theme={options.theme}",
                f"--Voila.open_browser={not options.no_browser}",
                "--show_tracebacks=True",
            ]
        )
    return 0


def _write_notebook(place: Path, folder: Path) -> Path:
    source = _CELL.format(folder=str(folder))
    cell = {"cell_type": "code", "source": source, "execution_count": None}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "cells": [{**cell, "metadata": {}, "outputs": []}],
    }
    place.mkdir()
    (path := place / "Workbench.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    return path


def _open_privately(url: str, scratch: Path) -> None:
    """By way of a file, since other users of this machine can read a browser's command line."""
    page = scratch / "open.html"
    forward = f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">'
    page.write_text(forward, encoding="utf-8")
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()

"""A real Kubo daemon: offline, with the `test` profile, on loopback."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.runs import wait_until


def find_kubo():
    """`make kubo` puts it beside the virtual environment's own programs."""
    return shutil.which("ipfs", path=Path(sys.prefix) / "kubo/bin") or shutil.which("ipfs")


class Node:
    def __init__(self, program, folder):
        self.folder, self._program = folder, program
        self._environment = os.environ | {"IPFS_PATH": str(folder), "IPFS_TELEMETRY": "off"}

    def ipfs(self, *arguments):
        command = [self._program, *map(str, arguments)]
        return subprocess.check_output(command, env=self._environment, timeout=60).decode().strip()

    @contextlib.contextmanager
    def running(self):
        self.ipfs("init", "--profile", "test")
        log = self.folder / "log"
        with log.open("wb") as file:
            command = [self._program, "daemon", "--offline"]
            self.process = subprocess.Popen(command, env=self._environment, stdout=file)
        try:
            wait_until(lambda: self.process.poll() is not None or b"is ready" in log.read_bytes())
            self.address = (self.folder / "api").read_text(encoding="utf-8")
            assert self.address.startswith("/ip4/127.0.0.1/")
            self.url = f"http://127.0.0.1:{self.address.split('/')[4]}"
            yield self
        finally:
            self.process.kill()
            self.process.wait()

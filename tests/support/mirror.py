"""A loopback server that stands in for a dataset's mirror."""

import contextlib
import functools
import hashlib
import http.server
import threading

from support.runs import write_idx_folder
from workbench.data.sources import download, public


@contextlib.contextmanager
def mnist_mirror(folder, monkeypatch):
    """Serves small files as MNIST. Yields the served folder, and the paths requested so far."""
    served, requests = write_idx_folder(folder / "mirror" / "mnist", compress=True), []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    handler = functools.partial(Handler, directory=served.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for path in served.iterdir():
            checksum = f"md5:{hashlib.md5(path.read_bytes()).hexdigest()}"
            monkeypatch.setitem(public.MNIST_FILES, path.name, checksum)
        monkeypatch.setenv("WORKBENCH_DATA_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "cache_folder", lambda: folder / "cache")
        try:
            yield served, requests
        finally:
            server.shutdown()

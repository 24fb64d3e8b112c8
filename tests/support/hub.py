"""A slow server on loopback, for URLs and as the model hub."""

import contextlib
import hashlib
import http.server
import json
import tempfile
import threading
import time
from types import SimpleNamespace

from huggingface_hub import constants

import workbench as wb

PIECE = 1 << 14


@contextlib.contextmanager
def slow_hub(data, tmp_path, monkeypatch):
    """It has a network for `data`. With `stall_at` it falls silent there."""
    content = wb.Run("lenet", data).pack("net", "safetensors").read_bytes()
    files = {"model.safetensors": content, "config.json": json.dumps({}).encode()}
    state = SimpleNamespace(size=len(content), stall_at=None, cut_at=None, has_length=True, gets=0)
    state.wake, state.cache = threading.Event(), tmp_path / "cache"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            if (body := files.get(self.path.rpartition("/")[2])) is None:
                return self.send_error(404) or b""
            self.send_response(200)
            if state.has_length:
                self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()
            return body

        def do_GET(self):
            state.gets += 1
            body = self.do_HEAD()[: state.cut_at]
            for start in range(0, len(body), PIECE):
                if start == state.stall_at:
                    state.wake.wait(60)
                time.sleep(0.4 * PIECE / len(content))
                try:
                    self.wfile.write(body[start : start + PIECE])
                except OSError:
                    return

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        state.url = f"http://127.0.0.1:{running.server_port}"
        state.sources = {"url": f"{state.url}/model.safetensors", "hub": "timm/mine"}
        state.cache.mkdir()
        template = state.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "ENDPOINT", state.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(state.cache))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(tempfile, "tempdir", str(state.cache))
        try:
            yield state
        finally:
            state.wake.set()
            running.shutdown()

import urllib.request

import psutil
import pytest

from support.lab import serve_app
from workbench.cli import main


def answer(url):
    """Where the request ends up, and with what status."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = direct.open(url, timeout=60)
    except urllib.request.HTTPError as refusal:
        response = refusal
    with response:
        return response.url.split("/")[3].partition("?")[0], response.status


@pytest.mark.long
def test_the_app_is_on_loopback_and_gives_nothing_without_its_token(tmp_path):
    (folder := tmp_path / "class").mkdir()
    (folder / "photo.png").write_bytes(b"mine")
    with serve_app(folder) as server:
        root, kernel = f"http://127.0.0.1:{server.port}", "/api/kernels/1-2-3-4-5"
        assert answer(root) == answer(f"{root}/?token=wrong") == ("login", 200)
        assert answer(root + kernel) == ("api", 403)
        assert answer(server.url(kernel)) == ("api", 404)
        assert answer(f"{root}/voila/files/photo.png") == ("voila", 404)
        sockets = [own for child in psutil.Process().children() for own in child.net_connections()]
        assert {own.laddr.ip for own in sockets if own.laddr.port == server.port} == {"127.0.0.1"}


@pytest.mark.parametrize("port", ["0", "70000"])
def test_a_port_that_cannot_be_is_refused(capsys, port):
    assert main(["app", "--port", port]) == 2
    assert "--port must be" in capsys.readouterr().err

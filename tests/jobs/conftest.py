import pytest

from support.kubo import Node, find_kubo


def start(folder):
    if (program := find_kubo()) is None:
        pytest.skip("Kubo's ipfs is not on PATH; `make kubo` installs it")
    return Node(program, folder).running()


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    with start(tmp_path_factory.mktemp("ipfs")) as running:
        yield running


@pytest.fixture
def own_node(tmp_path):
    """One that the test may stop."""
    with start(tmp_path / "ipfs") as running:
        yield running


@pytest.fixture(params=["folder", pytest.param("kubo", marks=pytest.mark.long)])
def store(request):
    return "store" if request.param == "folder" else request.getfixturevalue("node").url

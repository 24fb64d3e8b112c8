import gc
import os
import signal
from collections import Counter
from pathlib import Path

import hypothesis
import pytest
from huggingface_hub import constants

import workbench as wb
from golden.model_zoo import PRETRAINED
from support.runs import blobs
from workbench.base import registry
from workbench.trained import hub

hypothesis.settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=8
)
hypothesis.settings.load_profile("quick")
hypothesis.settings.register_profile("thorough", hypothesis.settings(), max_examples=60)
hypothesis.settings.register_profile(
    "emulated",
    hypothesis.settings(),
    max_examples=5,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)

LONG_FOLDERS = {Path(__file__).with_name(name) for name in ("browser", "gpu")}
LONG_FIXTURES = {"outside_data", "pretrained", "node", "own_node"}
FIRST_LONG_NOTEBOOK = "04"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    cases = Counter()
    for item in items:
        is_long = item.path.parent in LONG_FOLDERS
        is_long |= bool(LONG_FIXTURES & {*getattr(item, "fixturenames", ())})
        is_long |= item.path.suffix == ".ipynb" and item.path.name >= FIRST_LONG_NOTEBOOK
        if limit := item.get_closest_marker("long_after"):
            cases[item.function] += 1
            is_long |= cases[item.function] > limit.args[0]
        if is_long:
            item.add_marker(pytest.mark.long)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk through thousands of tests


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _own_folder_and_registries(request, tmp_path, monkeypatch):
    """Runs land in a temporary folder, and what a test registers is forgotten."""
    monkeypatch.chdir(tmp_path)
    # A download that no test has pointed at its own server fails at once, without a connection.
    monkeypatch.setenv("WORKBENCH_DATA_MIRROR", "no-network://")
    if "pretrained" not in getattr(request, "fixturenames", ()):  # or "auto" would fetch networks
        for name, value in {"HF_HUB_OFFLINE": True, "HF_HUB_CACHE": str(tmp_path / "hub")}.items():
            monkeypatch.setenv(name, str(value))
            monkeypatch.setattr(constants, name, value)
    if not request.node.get_closest_marker("gpu"):  # or "auto" would choose any that is there
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for entries in registry._REGISTRIES.values():
        monkeypatch.setattr(entries, "_factories", dict(entries._factories))
        monkeypatch.setattr(entries, "_aliases", dict(entries._aliases))


@pytest.fixture
def _interruptible():
    """A shell's background job, as this test run may be, starts with interrupts ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(scope="session")
def outside_data():
    if "WORKBENCH_TEST_DATA" not in os.environ:
        pytest.skip("WORKBENCH_TEST_DATA does not name a folder with MNIST and MXNet's graphs")
    return Path(os.environ["WORKBENCH_TEST_DATA"])


@pytest.fixture(scope="session")
def pretrained():
    """The weights' file, which is downloaded once."""
    try:
        return hub.download(PRETRAINED)
    except OSError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def fashion():
    return wb.datasets.load("fashion-sample")


@pytest.fixture(scope="session")
def data():
    """Three classes of 16×16 images: 200 for training and 50 for validation."""
    return wb.datasets.load(blobs())

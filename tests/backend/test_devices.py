import math
import os

import pytest

import workbench as wb
from support.runs import python
from workbench.backend.devices import as_device
from workbench.backend.limits import cgroup_headroom, cgroup_quota


def system(root, group, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": group}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def test_devices():
    assert wb.cpu() == wb.cpu(0) != wb.cpu(1)
    assert [as_device(text) for text in (None, "cpu:1", "cpu(1)")] == [
        wb.cpu(),
        wb.cpu(1),
        wb.cpu(1),
    ]
    with pytest.raises(ValueError, match=r"gpu\(0\) is not available"):
        wb.nd.zeros(1, wb.gpu())
    with pytest.raises(ValueError, match="Unknown device 'tpu'"):
        as_device("tpu")


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("3:cpu:/gone", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 0.5),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
    ],
)
def test_cgroup_quota(tmp_path, group, files, cores):
    assert cgroup_quota(system(tmp_path, group, files)) == cores


@pytest.mark.parametrize(
    ("group", "files", "room"),
    [
        (
            "0::/a",
            {"a/memory.max": "max", "memory.max": "900", "memory.stat": "anon 200\nfile 600"},
            700,
        ),
        (
            "4:memory:/",
            {"memory/memory.limit_in_bytes": "900", "memory/memory.stat": "total_rss 50"},
            850,
        ),
        ("0::/", {"memory.max": "max"}, math.inf),
    ],
)
def test_cgroup_memory(tmp_path, group, files, room):
    assert cgroup_headroom(system(tmp_path, group, files)) == room


def test_importing_the_engine_loads_nothing_heavy():
    heavy = "llvmlite", "ipywidgets", "plotly", "IPython", "pooch", "jupyterlab"
    heavy += "optuna", "onnx", "huggingface_hub"
    assert (
        python(f"import sys, workbench; print(set({heavy}) & set(sys.modules))").strip() == "set()"
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_trains_like_its_parent():
    code = """
import os, workbench as wb
def loss():
    return wb.Run("mlp", "fashion-sample", epochs=1).fit(progress=False).history[0]["val_loss"]
expected = loss()
if os.fork() == 0:
    os._exit(loss() != expected)
print(os.wait()[1])
"""
    assert python(code).strip() == "0"


QUOTA = """
import math, threadpoolctl, workbench as wb
from workbench.backend import limits
limits.cgroup_quota, limits._allowed_cpus = lambda root: {quota}, lambda: 4
threadpoolctl.threadpool_limits(3, "blas")
wb.nd.ones(1)
print(limits.usable_cpus(), threadpoolctl.threadpool_info()[0]["num_threads"])
"""


@pytest.mark.parametrize(("quota", "threads"), [("1.5", "1 1"), ("math.inf", "4 3")])
def test_a_quota_limits_our_threads_and_those_of_blas(quota, threads):
    assert python(QUOTA.format(quota=quota)).strip() == threads

"""Write the golden files that come from MXNet 1.9.1. `make golden` builds its environment."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

# MKL-DNN's average pooling treats a last window's overhang otherwise than MXNet's own kernel.
os.environ |= {"MXNET_MKLDNN_ENABLED": "0", "MXNET_SUBGRAPH_BACKEND": "NONE"}
os.environ |= {"MXNET_USE_MKLDNN_RNN": "0"}
os.environ |= {"MXNET_STORAGE_FALLBACK_LOG_VERBOSE": "0", "MXNET_SUBGRAPH_VERBOSE": "0"}
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import mxnet as mx
import numpy as np

from golden import model_zoo, networks, operators, optimizers, scripts, store


def example_graph(path):
    """The graph that MXNet's example saved, without dropout and with the intended wiring."""
    graph = json.loads(path.read_bytes())
    nodes = {node["name"]: node for node in graph["nodes"]}
    for name, node in nodes.items():
        if node["op"] == "Dropout":
            node["attrs"]["p"] = "0"
        # Inception-BN's pools should read what their block's 1×1 convolution reads.
        if first := nodes.get(f"conv_{name.removesuffix('_pool')}1x1"):
            node["inputs"] = first["inputs"][:1]
    return mx.sym.load_json(json.dumps(graph))


def network_results(examples):
    for name in networks.NETWORKS:
        symbol = example_graph(examples / f"{name}.json")
        yield f"{name} float32", networks.results(mx, symbol, name, np.float32)
        if name != "alexnet":  # MXNet's LRN has no float64; golden_pytorch.py stands in
            yield f"{name} float64", networks.results(mx, symbol, name, np.float64)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="a folder with MXNet's five example graphs")
    examples = parser.parse_args().examples.resolve()
    if mx.__version__ != "1.9.1":
        sys.exit(f"This needs MXNet 1.9.1, not {mx.__version__}")
    store.save("operators", {str(case): operators.results(mx, case) for case in operators.CASES})
    store.save("optimizers", {str(case): optimizers.results(mx, case) for case in optimizers.CASES})
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        store.save("scripts", {script.__name__: script(mx) for script in scripts.SCRIPTS})
        store.save("model_zoo", {name: model_zoo.export(mx, name) for name in model_zoo.SIDES})
        detected = model_zoo.face_detector(mx, examples.parent)
        store.save("files", {"det1": detected, "resized": scripts.resized_photos(mx)})
    store.save("networks", dict(network_results(examples)))


if __name__ == "__main__":
    main()

import json

import numpy as np
import pytest

import workbench as wb


def graph_of(*operators, **attributes):
    nodes = [{"op": "null", "name": "data", "inputs": []}]
    for i, op in enumerate(operators):
        nodes.append({"op": op, "name": f"n{i}", "attrs": attributes, "inputs": [[i, 0, 0]]})
    return json.dumps({"nodes": nodes, "heads": [[len(operators), 0, 0]]})


@pytest.mark.parametrize(
    "load",
    [
        lambda prefix: wb.sym.load(f"{prefix}-symbol.json"),
        wb.model.load,
        lambda prefix: wb.model.load_checkpoint(prefix, 0),
    ],
)
def test_all_unknown_operators_are_listed_once(tmp_path, load):
    graph = graph_of("Convolution", "Riddle", "relu", "Mystery", "Riddle")
    (tmp_path / "net-symbol.json").write_text(graph)
    wb.nd.save(tmp_path / "net-0000.params", {"arg:w": wb.nd.ones(1)})
    with pytest.raises(ValueError, match=r"net-symbol.json: .* lacks: Riddle \(node 'n4'\), Mys"):
        load(tmp_path / "net")


def test_the_dtype_that_mxnet_disregards_in_zeros_like_is_dropped():
    symbol = wb.sym.load_json(graph_of("zeros_like", dtype="int64"))
    assert symbol.infer_type(data="float32")[1] == [np.float32]

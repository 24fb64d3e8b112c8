"""MXNet's `-symbol.json`: a list of nodes, each after its inputs."""

import json
from dataclasses import dataclass
from typing import Any

VARIABLE = "null"
"""The `op` of a node that is an input or a parameter."""

_MXNET_VERSION = 10901


@dataclass(frozen=True)
class NodeRecord:
    op: str
    name: str
    attributes: dict[str, str]
    inputs: tuple[int, ...]


def encode_graph(nodes: list[NodeRecord], heads: list[int]) -> str:
    document = {
        "nodes": [
            {
                "op": node.op,
                "name": node.name,
                **({"attrs": node.attributes} if node.attributes else {}),
                "inputs": [[index, 0, 0] for index in node.inputs],
            }
            for node in nodes
        ],
        "arg_nodes": [index for index, node in enumerate(nodes) if node.op == VARIABLE],
        "heads": [[index, 0, 0] for index in heads],
        "attrs": {"mxnet_version": ["int", _MXNET_VERSION]},
    }
    return json.dumps(document, indent=2)


def decode_graph(text: str | bytes) -> tuple[list[NodeRecord], list[int]]:
    """The nodes, and the indices of those that are outputs."""
    try:
        document = json.loads(text)
        nodes = [_node(entry, index) for index, entry in enumerate(document["nodes"])]
        heads = [_link(entry, len(nodes), "heads") for entry in document["heads"]]
    except KeyError as error:
        raise ValueError(f"Not a symbol graph: the key {error} is missing") from None
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ValueError(f"Not a symbol graph: {error}") from None
    if not heads:
        raise ValueError("Not a symbol graph: it has no outputs")
    return nodes, heads


def _node(entry: Any, index: int) -> NodeRecord:
    attributes = entry.get("param", {}) | entry.get("attr", {}) | entry.get("attrs", {})
    inputs = tuple(_link(link, index, f"node {index}") for link in entry["inputs"])
    return NodeRecord(
        str(entry["op"]), str(entry["name"]), {k: str(v) for k, v in attributes.items()}, inputs
    )


def _link(entry: Any, limit: int, owner: str) -> int:
    match entry:
        case [int() as index, 0, *_] if 0 <= index < limit:
            return index
    raise ValueError(f"{owner} refers to {entry!r}, which is not the output of an earlier node")

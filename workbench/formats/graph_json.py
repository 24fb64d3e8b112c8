"""MXNet's `-symbol.json`: a list of nodes, each after its inputs."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.formats.limits import MOST_GRAPH_BYTES, MOST_GRAPH_NODES, check_count

VARIABLE = "null"
"""The `op` of a node that is an input or a parameter."""

_MXNET_VERSION, _UNVERSIONED = 10901, 800


class Link(NamedTuple):
    """A node's place in the list, and which of its outputs is meant."""

    node: int
    output: int = 0


@dataclass(frozen=True)
class NodeRecord:
    op: str
    name: str
    attributes: dict[str, str]
    inputs: tuple[Link, ...]
    version: int = _MXNET_VERSION  # of the MXNet that wrote it
    has_param: bool = False  # whether it is in the oldest dialect, which spells out every default


def encode_graph(nodes: list[NodeRecord], heads: list[Link]) -> str:
    document = {
        "nodes": [
            {
                "op": node.op,
                "name": node.name,
                **({"attrs": node.attributes} if node.attributes else {}),
                "inputs": [[*link, 0] for link in node.inputs],
            }
            for node in nodes
        ],
        "arg_nodes": [index for index, node in enumerate(nodes) if node.op == VARIABLE],
        "heads": [[*link, 0] for link in heads],
        "attrs": {"mxnet_version": ["int", _MXNET_VERSION]},
    }
    return json.dumps(document, indent=2)


def decode_graph(text: str | bytes) -> tuple[list[NodeRecord], list[Link]]:
    """The nodes, and the graph's outputs."""
    try:
        check_count(len(text), MOST_GRAPH_BYTES, "bytes")
        document = json.loads(text)
        check_count(len(document["nodes"]), MOST_GRAPH_NODES, "nodes")
        _, version = document.get("attrs", {}).get("mxnet_version", ["int", _UNVERSIONED])
        nodes = [_node(entry, i, int(version)) for i, entry in enumerate(document["nodes"])]
        heads = [_link(entry, len(nodes), "heads") for entry in document["heads"]]
    except KeyError as error:
        raise ValueError(f"Not a symbol graph: the key {error} is missing") from None
    except (TypeError, ValueError, AttributeError, RecursionError, OverflowError) as error:
        raise ValueError(f"Not a symbol graph: {error}") from None
    if not heads:
        raise ValueError("Not a symbol graph: it has no outputs")
    return nodes, heads


def _node(entry: Any, index: int, version: int) -> NodeRecord:
    attributes = entry.get("param", {}) | entry.get("attr", {}) | entry.get("attrs", {})
    inputs = tuple(_link(link, index, f"node {index}") for link in entry["inputs"])
    texts = {key: str(value) for key, value in attributes.items()}
    return NodeRecord(
        str(entry["op"]), str(entry["name"]), texts, inputs, version, "param" in entry
    )


def _link(entry: Any, limit: int, owner: str) -> Link:
    match entry:
        case [int() as node, int() as output, *_] if 0 <= node < limit and output >= 0:
            return Link(node, output)
    raise ValueError(f"{owner} refers to {entry!r}, which is not the output of an earlier node")

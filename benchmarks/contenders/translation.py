"""A graph's layers as PyTorch functions, arranged as someone who wants speed would write them."""

from collections import defaultdict
from functools import partial

import torch
from contest import Layer
from torch.nn import functional as F

WITHOUT_SETTINGS = {
    "elemwise_add": torch.add,
    "broadcast_add": torch.add,
    "broadcast_sub": torch.sub,
    "broadcast_mul": torch.mul,
    "broadcast_maximum": torch.maximum,
    "broadcast_minimum": torch.minimum,
    "Dropout": F.dropout,
    "Embedding": F.embedding,
    "Concat": lambda *parts: torch.cat(parts, 1),
    "Flatten": lambda x: x.flatten(1),
    "Ensemble": lambda members: members,  # each learns from its own loss
    "slice_like": lambda x, like: x[:, : like.shape[1]],
    "take": lambda x, columns: x.index_select(1, columns.long()),
}


def function_for(op, s):
    match op:
        case "FullyConnected" if s.get("flatten", True):
            return lambda x, *weights: F.linear(x.flatten(1), *weights)
        case "FullyConnected":
            return F.linear
        case "Convolution":
            return partial(F.conv2d, stride=s["stride"], padding=s["pad"])
        case "Deconvolution":
            return partial(F.conv_transpose2d, stride=s["stride"])
        case "Activation":
            return getattr(torch, s["act_type"] + "_" * s.get("in_place", True))
        case "LeakyReLU" if s["act_type"] == "gelu":
            return F.gelu
        case "Pooling" if s.get("global_pool"):
            return partial(F.adaptive_avg_pool2d, output_size=1)
        case "Pooling":
            pool = F.avg_pool2d if s.get("pool_type") == "avg" else F.max_pool2d
            return partial(pool, kernel_size=s["kernel"], stride=s["stride"], padding=s["pad"] or 0)
        case "BatchNorm":
            return lambda x, gamma, beta, mean, variance: F.batch_norm(
                x, mean, variance, gamma, beta, training=True, eps=s.get("eps", 1e-3)
            )
        case "LayerNorm":
            return lambda x, gamma, beta: F.layer_norm(x, gamma.shape, gamma, beta, s["eps"])
        case "LRN":
            return lambda x: F.local_response_norm(x, s["nsize"], k=s["knorm"])
        case "Attention":
            return partial(attention, s["num_heads"], s["causal"])
        case "Recurrent":
            return partial(recurrent, s["mode"], s["num_layers"], s["state_size"])
        case "Reshape":
            return lambda x: x.view(len(x), *s["shape"][1:])
        case "split":
            return lambda x: x.split(s["sizes"], -1)
        case "part":
            return lambda parts: parts[s["number"]]
    return WITHOUT_SETTINGS[op]


def attention(heads, is_causal, *inputs):
    by_head = [x.unflatten(2, (heads, -1)).transpose(1, 2) for x in inputs]
    return F.scaled_dot_product_attention(*by_head, is_causal=is_causal).transpose(1, 2).flatten(2)


def recurrent(mode, layers, width, x, *arrays):
    """The one call that `nn.LSTM` or `nn.GRU` makes. They keep each layer's biases beside it."""
    weights, biases = arrays[: 2 * layers], arrays[2 * layers :]
    flat = [a for i in range(0, 2 * layers, 2) for a in weights[i : i + 2] + biases[i : i + 2]]
    zeros = x.new_zeros(layers, len(x), width)
    state = (zeros, zeros) if mode == "lstm" else zeros
    settings = {"dropout": 0.0, "train": True, "bidirectional": False, "batch_first": True}
    return getattr(torch, mode)(x, state, flat, True, layers, **settings)[0]


def with_siblings_joined(layers, weights):
    """Dense layers of one input, such as query, key and value, become one, also in `weights`."""
    readers, replaced, parts = defaultdict(list), {}, set()
    for layer in layers:
        if layer.op == "FullyConnected":
            readers[layer.inputs[0]].append(layer)
    for first, *others in (siblings for siblings in readers.values() if len(siblings) > 1):
        siblings, joined = [first, *others], f"{first.name}.joined"
        sizes = [layer.settings["num_hidden"] for layer in siblings]
        for names in zip(*(layer.inputs[1:] for layer in siblings), strict=True):
            weights[names[0]] = torch.cat([weights.pop(name) for name in names])
        replaced[first.name] = [
            first._replace(name=joined),
            Layer(f"{joined}.split", "split", [joined], {"sizes": sizes}),
        ]
        for number, layer in enumerate(siblings):
            part = Layer(layer.name, "part", [f"{joined}.split"], {"number": number})
            replaced.setdefault(layer.name, []).append(part)
            parts.add(layer.name)
    for layer in layers:
        layer.settings["in_place"] = layer.inputs[0] not in parts  # autograd forbids it on those
        yield from replaced.get(layer.name, [layer])

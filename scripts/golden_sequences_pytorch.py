"""Write what PyTorch gives for attention, for recurrent layers with lengths, and for clipping."""

import math
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import numpy as np
import torch
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import cross_entropy, linear, scaled_dot_product_attention
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from golden import operators, sequences, store


def attention(query, key, value, *hiding, num_heads, causal=False, output_weights=False, **uses):
    queries, keys = query.shape[1], key.shape[1]
    seen = torch.ones(len(query), 1, queries, keys, dtype=bool)
    if causal:
        seen &= causal_lower_right(queries, keys)._materialize()
    if "use_valid_length" in uses:
        seen &= torch.arange(keys) < hiding[0].reshape(-1, 1, 1, 1)
    if "use_mask" in uses:
        seen &= hiding[-1].reshape(len(hiding[-1]), 1, -1, keys) != 0
    query, key, value = (
        x.unflatten(2, (num_heads, -1)).transpose(1, 2) for x in (query, key, value)
    )
    each_key = torch.eye(keys, dtype=query.dtype).expand(*key.shape[:2], -1, -1)
    output, weights = (scaled_dot_product_attention(query, key, v, seen) for v in (value, each_key))
    return [output.transpose(1, 2).flatten(2), *[weights] * output_weights]


def packed_rnn(x, parameters, *others, **attributes):
    shapes = sequences.array_shapes(attributes)
    parts = parameters.split([math.prod(shape) for shape in shapes])
    arrays = (part.reshape(shape) for part, shape in zip(parts, shapes, strict=True))
    return recurrent(x, *others, *arrays, use_state=True, **attributes)


def recurrent(x, *others, mode, state_size, num_layers, bidirectional, layout="TNC", **options):
    kind, _, nonlinearity = mode.partition("_")
    settings = {"batch_first": layout == "NTC", "bidirectional": bidirectional}
    settings |= {"nonlinearity": nonlinearity} if nonlinearity else {}
    layer = getattr(torch.nn, kind.upper())(x.shape[2], state_size, num_layers, **settings).double()
    names = sorted(dict(layer.named_parameters()), key=lambda name: name.startswith("bias"))
    others, arrays = (
        list(others[: -len(names)]),
        dict(zip(names, others[-len(names) :], strict=True)),
    )
    if is_ragged := options.get("use_sequence_length"):
        x = pack_padded_sequence(x, others.pop().long(), layout == "NTC", enforce_sorted=False)
    first = (tuple(others) if mode == "lstm" else others[0]) if others else None
    output, last = torch.func.functional_call(layer, arrays, (x, first))
    if is_ragged:
        output, _ = pad_packed_sequence(output, layout == "NTC", total_length=sequences.STEPS)
    return (
        [output, *(last if mode == "lstm" else [last])] if "state_outputs" in options else [output]
    )


def results(case):
    """As `operators.results` gives them, computed in float64 from the same float32 values."""
    generator = np.random.RandomState(0)
    kinds = (v if isinstance(v, operators.Values) else operators.Values(v) for v in case.inputs)
    values = [torch.tensor(np.float32(kind.draw(generator))).double() for kind in kinds]
    functions = {"Attention": attention, "RNN": packed_rnn, "Recurrent": recurrent}
    function = (functions | {"Ensemble": lambda members: [members.mean(1)]})[case.operator]
    outputs = function(*(value.requires_grad_() for value in values), **case.attributes)
    row = torch.cat([output.flatten() for output in outputs])
    row.backward(torch.tensor(np.random.RandomState(1).normal(size=row.shape)))
    found = {"output": row.detach()} | {
        f"gradient of in{i}": torch.zeros_like(value) if value.grad is None else value.grad
        for i, value in enumerate(values)
    }
    return {key: array.float().numpy() for key, array in found.items()}


def clipped_training():
    x, y, start = sequences.clipping_problem()
    arrays = {name: torch.tensor(values, requires_grad=True) for name, values in start.items()}
    optimizer, norms = torch.optim.SGD(arrays.values(), 0.3, 0.5, weight_decay=0.01), []
    for _ in range(sequences.CLIPPED_STEPS):
        optimizer.zero_grad()
        scores = linear(torch.tensor(x).double(), *arrays.values())
        cross_entropy(scores, torch.tensor(y)).backward()
        norms.append(torch.nn.utils.clip_grad_norm_(arrays.values(), sequences.CLIP_NORM).item())
        optimizer.step()
    assert min(norms) < sequences.CLIP_NORM < max(norms), norms
    return {name: array.detach().float().numpy() for name, array in arrays.items()}


if __name__ == "__main__":
    found = {str(case): results(case) for case in sequences.FROM_PYTORCH}
    store.save("sequences_pytorch", found | {"clip_norm": clipped_training()})

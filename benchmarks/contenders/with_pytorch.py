"""PyTorch with its fused optimizer. The modes are "channels-last", "compiled", "gpu" and "tf32"."""

from functools import partial

import torch
from contest import LR, MOMENTUM, Contest, take_turns
from torch.nn import functional as F


def function_for(op, s):
    match op:
        case "FullyConnected":
            return lambda x, *weights: F.linear(x.flatten(1), *weights)
        case "Convolution":
            return partial(F.conv2d, stride=s["stride"], padding=s["pad"])
        case "Activation":
            return {"relu": torch.relu_, "tanh": torch.tanh_}[s["act_type"]]
        case "Pooling" if s.get("global_pool"):
            return partial(F.adaptive_avg_pool2d, output_size=1)
        case "Pooling":
            pool = F.avg_pool2d if s.get("pool_type") == "avg" else F.max_pool2d
            return partial(pool, kernel_size=s["kernel"], stride=s["stride"], padding=s["pad"])
        case "BatchNorm":
            return lambda x, gamma, beta, mean, variance: F.batch_norm(
                x, mean, variance, gamma, beta, training=True, eps=s.get("eps", 1e-3)
            )
        case "LRN":
            return lambda x: F.local_response_norm(x, s["nsize"], k=s["knorm"])
        case "Dropout":
            return F.dropout
        case "Concat":
            return lambda *parts: torch.cat(parts, 1)
        case "Flatten":
            return lambda x: x.flatten(1)
        case "elemwise_add":
            return torch.add
    raise ValueError(f"No translation of {op}")


def forward(pixels, labels):
    values = weights | {source: (pixels / 255).contiguous(memory_format=layout)}
    for name, function, inputs, finished in program:
        values[name] = scores = function(*[values[key] for key in inputs])
        for key in finished:  # as a module would, let go of what no later layer reads
            del values[key]
    return F.cross_entropy(scores, labels), (scores.argmax(1) == labels).sum()


def shuffled():
    """Drawn on the device, so that no step waits for a copy."""
    count = len(y) // contest.batch_size * contest.batch_size
    while True:
        yield from torch.randperm(len(y), device=device)[:count].view(-1, contest.batch_size)


def step():
    rows = next(batches)
    optimizer.zero_grad()
    loss, correct = forward(x.index_select(0, rows), y.index_select(0, rows))
    loss.backward()
    optimizer.step()
    total_loss.add_(loss.detach())
    total_correct.add_(correct)
    return len(rows)


contest = Contest()
torch.set_num_threads(contest.threads)
torch.set_flush_denormal(True)
device = "cuda" if "gpu" in contest.modes else "cpu"
torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = "tf32" in contest.modes
layout = torch.channels_last if "channels-last" in contest.modes else torch.contiguous_format
source, layers = contest.layers()
last_reader = {key: layer.name for layer in layers for key in layer.inputs}
program = [
    (name, function_for(op, s), inputs, [key for key in inputs if last_reader[key] == name])
    for name, op, inputs, s in layers
]
statistics = {key for layer in layers if layer.op == "BatchNorm" for key in layer.inputs[3:]}
weights = {name: torch.from_numpy(array).to(device) for name, array in contest.weights()}
weights |= {name: w.to(memory_format=layout) for name, w in weights.items() if w.ndim == 4}
learned = [w.requires_grad_() for name, w in weights.items() if name not in statistics]
optimizer = torch.optim.SGD(learned, LR, MOMENTUM, fused=True)
if "compiled" in contest.modes:
    forward = torch.compile(forward, fullgraph=True)
x, y = (torch.from_numpy(array).to(device) for array in (contest.x, contest.y))
batches = shuffled()
total_loss = torch.zeros((), dtype=torch.float64, device=device)
total_correct = torch.zeros((), dtype=torch.int64, device=device)
take_turns(step, lambda: total_loss.item() * contest.batch_size)

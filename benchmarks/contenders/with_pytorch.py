"""PyTorch with its fused optimizer, doing what a run does.

The modes are "channels-last", "compiled", "bfloat16", "gpu" and "tf32".
"""

from collections import defaultdict

import torch
from contest import Contest, take_turns
from fused import cosine_schedule, fused_optimizer
from torch.nn import functional as F
from translation import function_for, with_siblings_joined


def forward(samples, labels):
    if samples.dtype == torch.uint8:
        samples = (samples / 255).contiguous(memory_format=layout)
    values, labels = weights | {source: samples}, labels.long()
    for name, function, inputs, finished in program:
        values[name] = scores = function(*[values[key] for key in inputs])
        for key in finished:  # as a module would, let go of what no later layer reads
            del values[key]
    if scores.ndim == 3:  # for each token, or each member of an ensemble
        labels = labels.view(len(labels), -1).expand(scores.shape[:2]).flatten()
        scores = scores.flatten(0, 1)
    return F.cross_entropy(scores, labels), (scores.argmax(1) == labels).sum()


def parameter_groups():
    """The arrays that learn, at the rates and decays that a run gives them."""
    statistics = {key for layer in layers if layer.op == "BatchNorm" for key in layer.inputs[3:]}
    groups = defaultdict(list)
    for name, _, _, s in contest.nodes():
        if name in weights and name not in statistics and (speed := s.get("__lr_mult__", 1)):
            decay = s.get("__wd_mult__", name.endswith(("_weight", "_gamma")))
            key = speed * training["lr"], decay * training["wd"]
            groups[key].append(weights[name].requires_grad_())
    return [{"params": own, "lr": lr, "weight_decay": wd} for (lr, wd), own in groups.items()]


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
    if training["clip_norm"]:
        torch.nn.utils.clip_grad_norm_(learned, training["clip_norm"], foreach=True)
    optimizer.step()
    if schedule:
        schedule.step()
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
training, (source, layers) = contest.training, contest.layers()
weights = {name: torch.from_numpy(array).to(device) for name, array in contest.weights()}
weights |= {name: w.to(memory_format=layout) for name, w in weights.items() if w.ndim == 4}
layers = list(with_siblings_joined(layers, weights))
last_reader = {key: layer.name for layer in layers for key in layer.inputs}
program = [
    (name, function_for(op, s), inputs, [key for key in inputs if last_reader[key] == name])
    for name, op, inputs, s in layers
]
optimizer = fused_optimizer(parameter_groups(), training)
schedule = training["schedule"] and cosine_schedule(optimizer, training)
learned = [w for w in weights.values() if w.requires_grad]
if "compiled" in contest.modes:
    forward = torch.compile(forward, fullgraph=True)
if "bfloat16" in contest.modes:
    forward = torch.autocast(device, torch.bfloat16)(forward)
x, y = (torch.from_numpy(array).to(device) for array in (contest.x, contest.y))
batches = shuffled()
total_loss = torch.zeros((), dtype=torch.float64, device=device)
total_correct = torch.zeros((), dtype=torch.int64, device=device)
take_turns(step, lambda: total_loss.item() * contest.batch_size)

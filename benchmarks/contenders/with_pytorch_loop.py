"""The usual eager PyTorch loop around a module, with the fused optimizer."""

import torch
from contest import Contest, take_turns
from fused import fused_optimizer
from modules import MODULES


def step():
    global total_loss
    rows = next(batches)
    data, label = x[rows], y[rows]
    optimizer.zero_grad()
    loss = criterion(net(data), label)
    loss.backward()
    optimizer.step()
    total_loss += loss.item()
    return contest.batch_size


contest = Contest()
torch.set_num_threads(contest.threads)
torch.set_flush_denormal(True)
x, y = torch.from_numpy(contest.scaled()), torch.from_numpy(contest.y)
net = MODULES[contest.network]()
for parameter, (_, array) in zip(net.parameters(), contest.weights(), strict=True):
    parameter.detach().copy_(torch.from_numpy(array))
criterion = torch.nn.CrossEntropyLoss()
optimizer = fused_optimizer(net.parameters(), contest.training)
batches, total_loss = contest.slices(), 0.0
take_turns(step, lambda: total_loss * contest.batch_size)

"""A Gluon loop written by hand, which is eager unless in the mode "hybridized"."""

from blocks import BLOCKS
from contest import Contest, take_turns

from workbench import autograd, gluon, nd


def step():
    global total_loss
    rows = next(batches)
    data, label = x[rows], y[rows]
    with autograd.record():
        loss = criterion(net(data), label)
    loss.backward()
    trainer.step(contest.batch_size)
    total_loss += float(loss.sum().asscalar())
    return contest.batch_size


contest = Contest()
x, y = nd.array(contest.scaled()), nd.array(contest.y)
net = BLOCKS[contest.network]()
net.initialize()
net(x[:1])  # gives the parameters their shapes
for parameter, (_, array) in zip(net.collect_params().values(), contest.weights(), strict=True):
    parameter.set_data(nd.array(array))
if "hybridized" in contest.modes:
    net.hybridize()
criterion = gluon.loss.SoftmaxCrossEntropyLoss()
trainer = gluon.Trainer(net.collect_params(), *contest.optimizer())
batches, total_loss = contest.slices(), 0.0
take_turns(step, lambda: total_loss)

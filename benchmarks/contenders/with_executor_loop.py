"""A loop written by hand around an executor, with an updater that takes one array at a time."""

from contest import Contest, take_turns

import workbench as wb
from workbench import nd


def step():
    global total_loss
    rows = next(batches)
    label = y[rows]
    (probabilities,) = executor.forward(is_train=True, data=x[rows], softmax_label=label)
    executor.backward()
    for name in weights:
        update(name, executor.grad_dict[name], executor.arg_dict[name])
    total_loss -= float(nd.pick(probabilities, label).log().sum().asscalar())
    return contest.batch_size


contest = Contest()
x, y, weights = nd.array(contest.scaled()), nd.array(contest.y), dict(contest.weights())
executor = wb.sym.load(contest.graph).simple_bind(
    wb.cpu(), dict.fromkeys(weights, "write"), data=(contest.batch_size, *x.shape[1:])
)
for name, array in weights.items():
    executor.arg_dict[name][:] = array
kind, settings = contest.optimizer()
update = wb.optimizer.get_updater(
    wb.optimizer.create(kind, rescale_grad=1 / contest.batch_size, **settings)
)
batches, total_loss = contest.slices(), 0.0
take_turns(step, lambda: total_loss)

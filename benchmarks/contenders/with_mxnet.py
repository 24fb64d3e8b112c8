"""MXNet's symbolic executor with MKL-DNN, and its optimizer's update of many arrays at once."""

import mxnet as mx
import numpy as np
from contest import Contest, take_turns


def step():
    rows = next(batches)
    labels = contest.y[rows]
    inputs = {source: contest.x[rows] * np.float32(1 / 255), label: labels}
    (output,) = executor.forward(is_train=True, **inputs)
    executor.backward()
    update(list(range(len(weights))), gradients, weights)
    probabilities = output.asnumpy()
    totals["loss"] -= np.log(probabilities[np.arange(len(rows)), labels] + 1e-15).sum()
    totals["correct"] += (probabilities.argmax(1) == labels).sum()
    return len(rows)


def summed_loss():
    mx.nd.waitall()
    return float(totals["loss"])


contest = Contest()
symbol, (source, _) = mx.sym.load(str(contest.graph)), contest.layers()
*names, label = (name for name in symbol.list_arguments() if name != source)
shapes = {source: (contest.batch_size, *contest.x.shape[1:]), label: (contest.batch_size,)}
executor = symbol.simple_bind(mx.cpu(), dict.fromkeys(names, "write"), **shapes)
for name, array in contest.weights():
    (executor.arg_dict | executor.aux_dict)[name][:] = array
weights, gradients = ([d[name] for name in names] for d in (executor.arg_dict, executor.grad_dict))
kind, settings = contest.optimizer()
update = mx.optimizer.get_updater(
    mx.optimizer.create(kind, rescale_grad=1 / contest.batch_size, **settings)
)
batches, totals = contest.batches(), {"loss": 0.0, "correct": 0}
take_turns(step, summed_loss)

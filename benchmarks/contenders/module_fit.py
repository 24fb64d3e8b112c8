"""One program for both libraries: `Module.fit` on shuffled arrays, with the usual accuracy."""

import sys
import time

import numpy as np
from contest import answer, peak_memory


class Ended(Exception):
    pass


class Turns:
    """A `batch_end_callback`, which holds the loop between its turns."""

    def __init__(self, batch_size):
        self._batch_size = batch_size
        self._await_turn()

    def __call__(self, param):
        self._samples += self._batch_size
        if (now := time.perf_counter()) >= self._deadline:
            (probabilities,) = param.locals["self"].get_outputs()
            (labels,) = param.locals["data_batch"].label
            loss = -(probabilities.pick(labels) + 1e-15).log().mean().asscalar()
            answer(speed=self._samples / (now - self._started), loss=float(loss))
            self._await_turn()

    def _await_turn(self):
        if not (seconds := sys.stdin.readline()):
            raise Ended
        self._samples, self._started = 0, time.perf_counter()
        self._deadline = self._started + float(seconds)


def fit_in_turns(mx, contest):
    symbol, (source, _) = mx.sym.load(str(contest.graph)), contest.layers()
    label, (kind, settings) = symbol.list_arguments()[-1], contest.optimizer()
    batches = mx.io.NDArrayIter(
        {source: contest.scaled()},
        {label: contest.y.astype(np.float32)},
        contest.batch_size,
        shuffle=True,
    )
    try:
        mx.mod.Module(symbol, [source], [label]).fit(
            batches,
            optimizer=kind,
            optimizer_params=settings,
            arg_params={name: mx.nd.array(array) for name, array in contest.weights()},
            batch_end_callback=Turns(contest.batch_size),
            num_epoch=1_000_000,
        )
    except Ended:
        answer(memory=peak_memory())

"""MXNet's `Module.fit`, with MKL-DNN."""

import mxnet as mx
from contest import Contest
from module_fit import fit_in_turns

fit_in_turns(mx, Contest())

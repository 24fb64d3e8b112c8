"""The one gradient checker."""

import numpy as np

import workbench as wb
from workbench.graph.node import variable_roles
from workbench.graph.symbol import heads_of
from workbench.ops.operator import has_gradient


def bind(symbol, values, dtype=np.float64, grad_req="write"):
    arguments = {name: wb.nd.array(value, dtype=dtype) for name, value in values.items()}
    statistics = {name: arguments.pop(name) for name in symbol.list_auxiliary_states()}
    gradients = {name: wb.nd.zeros(a.shape, dtype=dtype) for name, a in arguments.items()}
    return symbol.bind(wb.cpu(), arguments, gradients, grad_req, statistics)


def random_arguments(symbol, seed=0, **shapes):
    generator = np.random.default_rng(seed)
    pairs = zip(symbol.list_arguments(), symbol.infer_shape(**shapes)[0], strict=True)
    return {
        name: generator.integers(0, 3, shape) if "label" in name else generator.normal(size=shape)
        for name, shape in pairs
    }


def check_gradients(symbol, values, loss=None, is_train=True):
    """Compare backward with central differences, in float64.

    `loss(output)` is what a loss head differentiates. Any other output is weighted at random.
    """
    executor = bind(symbol, values)
    weights = np.random.default_rng(1).normal(size=executor.outputs[0].shape)
    objective = loss or (lambda output: (output * weights).sum())
    executor.forward(is_train)
    executor.backward(None if loss else wb.nd.array(weights, dtype=np.float64))
    roles = variable_roles(heads_of(symbol))
    for name in (name for name in values if has_gradient(roles[name])):
        array, numeric = np.asarray(executor.arg_dict[name]), np.zeros(values[name].shape)
        for index in np.ndindex(array.shape):
            for step in (1e-6, -1e-6):
                array[index] = values[name][index] + step
                numeric[index] += objective(executor.forward(is_train)[0].asnumpy()) / (2 * step)
            array[index] = values[name][index]
        analytic = executor.grad_dict[name].asnumpy()
        np.testing.assert_allclose(analytic, numeric, rtol=1e-6, atol=1e-7, err_msg=name)

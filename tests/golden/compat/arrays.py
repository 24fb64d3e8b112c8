"""Functions and methods of arrays and symbols, sources, autograd and custom operators."""

import numpy as np

DISTRIBUTIONS = {
    "uniform": (-1, 3),
    "normal": (2, 0.5),
    "gamma": (4, 0.5),
    "exponential": (2,),
    "poisson": (3,),
    "negative_binomial": (3, 0.6),
    "generalized_negative_binomial": (2, 0.25),
}
IN_SCRIPTS = [
    *("_zeros", "_ones", "_full", "_arange", "_eye", "_linspace", "_random_randint", "Custom"),
    *(f"_{form}_{name}" for name in DISTRIBUTIONS for form in ("random", "sample")),
    *(f"_random_{name}_like" for name in DISTRIBUTIONS),
]


def drawn(mx, *shapes):
    generator = np.random.RandomState(0)
    return [mx.nd.array(generator.normal(size=shape)) for shape in shapes]


def on_host(arrays):
    return {name: array.asnumpy() for name, array in arrays.items()}


def sources(mx):
    found = {}
    for F in (mx.nd, mx.sym):
        made = {
            "zeros": F.zeros((2, 3), dtype="int32"),
            "ones": F.ones(2),
            "full": F.full((1, 2), -2.5),
            "arange": F.arange(5, 1, -1.5, repeat=2),
            "range": F.arange(4, dtype="int64"),
            "eye": F.eye(2, 4, 1),
            "linspace": F.linspace(1, 2, 4, endpoint=False),
        }
        for name, value in made.items():
            found[f"{name} {F is mx.nd}"] = value if F is mx.nd else value.eval()[0]
    return on_host(found)


def functions_of_arrays(mx):
    nd, (a, b) = mx.nd, drawn(mx, (2, 3, 4), (1, 3, 1))
    names = "add subtract multiply divide true_divide modulo equal not_equal greater greater_equal"
    found = {"%": a % 0.7, "r%": 2 % b, "moveaxis": nd.moveaxis(a, [0, 1], [-1, 0])}
    for name in [
        *names.split(),
        "lesser",
        "lesser_equal",
        "logical_and",
        "logical_or",
        "logical_xor",
    ]:
        function = getattr(nd, name)
        found |= {name: function(a.round(), b), f"{name} number": function(1, b.ceil() * 2 - 1)}
    odd = nd.array([1, np.nan, -np.inf])
    found |= {name: getattr(nd.contrib, name)(odd) for name in ("isnan", "isinf", "isfinite")}
    found["concatenate"] = nd.concatenate([a, a[:, :1]], axis=1)
    found["onehot"] = nd.onehot_encode(nd.array([2, 0]), nd.ones((2, 3)))
    found["methods"] = a.tan().flip(axis=1).prod(axis=0).diag()
    found["broadcast_to"] = b.broadcast_to((2, 2, 3, 2))
    return on_host(found)


def moments_of_distributions(mx):
    """The mean and the deviation of 100,000 values, rounded to quarters so that chance does not
    show."""
    mx.random.seed(0)
    count, found = 100_000, {"randint": mx.nd.random_randint(-2, 3, shape=100_000)}
    for name, numbers in DISTRIBUTIONS.items():
        arrays = [mx.nd.array([number]) for number in numbers]
        found[name] = getattr(mx.nd.random, name)(*numbers, shape=count)
        found[f"{name} of arrays"] = getattr(mx.nd.random, name)(*arrays, shape=count)
        found[f"{name} like"] = getattr(mx.nd.random, f"{name}_like")(mx.nd.zeros(count), *numbers)
        found[f"{name} symbol"] = getattr(mx.sym.random, name)(*numbers, shape=count).eval()[0]
    return {
        name: np.round(np.array([values.mean(), values.std()], float) * 4) + 0.0
        for name, values in on_host(found).items()
    }


def open_shapes(mx):
    sym, found = mx.sym, {}
    x, state = sym.var("x"), sym.var("state", shape=(0, 4))
    gates = sym.FullyConnected(x, num_hidden=4) + sym.FullyConnected(
        sym.zeros((0, 6)), num_hidden=4
    )
    masked = sym.var("w") * sym.var("mask")
    nets = {
        "cell": gates * state,
        "concat": sym.concat(x, sym.ones((0, 2)), dim=1),
        "paired": x + sym.relu(sym.var("y")),
        "masked": sym.FullyConnected(x, masked, num_hidden=2),
    }
    for name, net in nets.items():
        for batch in (1, 4, 5):
            arguments, outputs, _ = net.infer_shape(x=(batch, 3))
            found[f"{name} {batch}"] = np.concatenate(arguments + outputs)
    arguments, outputs, _ = sym.FullyConnected(x, num_hidden=4).infer_shape_partial(x=(0, 3))
    return found | {"partial": np.concatenate(arguments + outputs)}


def names_and_attributes(mx):
    with mx.name.Prefix("net_"), mx.AttrScope(ctx_group="first"):
        x = mx.sym.var("x", attr={"mood": "calm"}, wd_mult=0)
        net = mx.sym.FullyConnected(x, num_hidden=2, lr_mult=0.5)
        net = mx.sym.BatchNorm(net, name="norm")(x=mx.sym.var("y") * mx.sym.var("z"), name="last")
    weight = net.attr_dict()["net_fullyconnected0_weight"]
    texts = [
        *(net.name, *net.list_inputs(), *net.get_children().list_outputs()),
        *(x.attr("mood"), x.attr("wd_mult"), weight["__lr_mult__"], net.attr("ctx_group")),
    ]
    return {"texts": np.frombuffer(" ".join(texts).encode(), np.uint8)}


def reshaped_executor(mx):
    x, weight = drawn(mx, (2, 3), (4, 3))
    net = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=4, no_bias=True, name="fc")
    first = net.simple_bind(mx.current_context(), x=(5, 3))
    second = first.reshape(x=(2, 3))
    first.arg_dict["fc_weight"][:] = weight
    second.forward(is_train=True, x=x)
    second.backward(mx.nd.ones((2, 4)))
    return on_host(second.output_dict | {"gradient": first.grad_dict["fc_weight"]})


def second_derivatives(mx):
    """Of single operators. Through a chain of them MXNet's are not the derivatives."""
    nd, found = mx.nd, {}
    functions = {
        "sin": lambda x, weight: nd.sin(x),
        "sigmoid": lambda x, weight: nd.sigmoid(x),
        "dense": lambda x, weight: nd.FullyConnected(x, weight, num_hidden=2, no_bias=True),
    }
    for name, function in functions.items():
        x, weight = drawn(mx, (4, 3), (2, 3))
        x.attach_grad()
        weight.attach_grad()
        with mx.autograd.record():
            (slopes,) = mx.autograd.grad(function(x, weight), [x], create_graph=True)
            penalty = slopes * slopes
        penalty.backward()
        found |= {name: slopes, f"{name} again": weight.grad if name == "dense" else x.grad}
    return on_host(found)


def custom_loss(mx):
    class Scaled(mx.operator.CustomOp):
        def __init__(self, scale):
            self.scale = scale

        def forward(self, is_train, req, in_data, out_data, aux):
            aux[0][:] += is_train
            self.assign(out_data[0], req[0], in_data[0].softmax())

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            self.assign(in_grad[0], req[0], self.scale * (out_data[0] - in_data[1].one_hot(2)))

    @mx.operator.register("scaled")
    class ScaledProp(mx.operator.CustomOpProp):
        def __init__(self, scale):
            super().__init__(need_top_grad=False)
            self.scale = float(scale)

        def list_arguments(self):
            return ["data", "label"]

        def list_auxiliary_states(self):
            return ["count"]

        def infer_shape(self, in_shape):
            return [in_shape[0], in_shape[0][:1]], [in_shape[0]], [(1,)]

        def create_operator(self, ctx, shapes, dtypes):
            return Scaled(self.scale)

    x, weight = drawn(mx, (4, 3), (2, 3))
    net = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=2, name="fc")
    net = mx.sym.Custom(data=net, op_type="scaled", scale=0.5, name="loss")
    executor = mx.sym.load_json(net.tojson()).simple_bind(mx.current_context(), x=(4, 3))
    for is_train in (False, True, True):
        executor.forward(is_train, x=x, fc_weight=weight, loss_label=mx.nd.array([0, 1, 1, 0]))
    executor.backward()
    found = {"output": executor.outputs[0], "gradient": executor.grad_dict["fc_weight"]}
    return on_host(found | executor.aux_dict)


def rarer_updates(mx):
    steps = {
        "nag_mom": (1, {"momentum": 0.8, "clip_gradient": 0.4}),
        "signum": (1, {"momentum": 0.8, "wd_lh": 0.3, "clip_gradient": 0.4}),
        "signsgd": (0, {}),
        "ftrl": (2, {"lamda1": 0.2, "beta": 0.5, "clip_gradient": 0.4}),
        "ftml": (3, {"t": 3, "beta2": 0.9, "clip_grad": 0.4}),
        "rmspropalex": (3, {"gamma1": 0.8, "clip_gradient": 0.4, "clip_weights": 1.5}),
    }
    found = {}
    for name, (count, settings) in steps.items():
        weight, *gradients = drawn(mx, 6, 6, 6)
        states, update = [mx.nd.zeros(6) for _ in range(count)], getattr(mx.nd, f"{name}_update")
        for gradient in gradients:
            update(
                weight, gradient, *states, lr=0.1, wd=0.2, rescale_grad=0.5, out=weight, **settings
            )
        found |= {f"{name} {place}": array for place, array in enumerate([weight, *states])}
    return on_host(found)


SCRIPTS = [
    rarer_updates,
    sources,
    functions_of_arrays,
    moments_of_distributions,
    open_shapes,
    names_and_attributes,
    reshaped_executor,
    second_derivatives,
    custom_loss,
]

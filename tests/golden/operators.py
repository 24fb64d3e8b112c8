"""At least one case for every operator."""

from itertools import product
from typing import NamedTuple

import numpy as np


class Values(NamedTuple):
    """Normal, unless `kind` is "positive", "coarse" (with ties), "shares", a class count, or a
    tuple of the values themselves."""

    shape: tuple
    kind: object = "normal"

    def draw(self, generator):
        if isinstance(self.kind, int):
            return generator.randint(0, self.kind, self.shape).astype(float)
        if isinstance(self.kind, tuple):
            return np.array(self.kind, float).reshape(self.shape)
        normal = generator.normal(size=self.shape)
        shares = np.exp(normal) / np.exp(normal).sum(axis=-1, keepdims=True)
        kinds = {"positive": abs(normal) + 0.5, "coarse": normal.round(), "shares": shares}
        return kinds.get(self.kind, normal)


class Case(NamedTuple):
    """`inputs` gives the leading inputs; the shapes of the rest are inferred."""

    operator: str
    inputs: list
    attributes: dict
    is_train: bool = True

    def __str__(self):
        inputs = " ".join(str(getattr(i, "shape", i)) for i in self.inputs)
        kinds = "".join(f" {i.kind}" for i in self.inputs if isinstance(i, Values))
        return f"{self.operator} {inputs}{kinds} {self.attributes} {self.is_train}"

    def symbol(self, mx):
        variables = [mx.sym.var(f"in{i}") for i in range(len(self.inputs))]
        outputs = function(mx.sym, self.operator)(*variables, name="op", **self.attributes)
        return outputs if len(outputs) == 1 else joined(mx.sym, outputs)

    def values(self, symbol):
        given = {
            f"in{i}": v if isinstance(v, Values) else Values(v) for i, v in enumerate(self.inputs)
        }
        arguments, _, statistics = symbol.infer_shape(**{k: v.shape for k, v in given.items()})
        names = symbol.list_arguments() + symbol.list_auxiliary_states()
        generator = np.random.RandomState(0)
        return {
            name: given.get(name, Values(shape, "positive" if "var" in name else "normal")).draw(
                generator
            )
            for name, shape in zip(names, arguments + statistics, strict=True)
        }


def function(sym, operator):
    """MXNet keeps the operators whose names start with an underscore in several places."""
    if hasattr(sym, operator):
        return getattr(sym, operator)
    if operator == "_npi_matmul":
        return lambda a, b, name: sym.np.matmul(
            a.as_np_ndarray(), b.as_np_ndarray()
        ).as_nd_ndarray()
    for family in ("contrib", "image", "linalg", "random"):
        if operator.startswith(f"_{family}_"):
            return getattr(getattr(sym, family), operator.removeprefix(f"_{family}_"))
    return getattr(sym._internal, operator)


def joined(F, outputs):
    """Several outputs as one. The second is left out, and so gets no gradient."""
    return F.stack(*(output for index, output in enumerate(outputs) if index != 1))


IMAGES, CUBE, ROWS = (2, 4, 6, 5), (2, 3, 4), (4, 3)
SEQUENCES = (2, 4, 7)
POSITIVE, COARSE, LABELS = Values(ROWS, "positive"), Values(ROWS, "coarse"), Values((4,), 3)
WINDOW = {"kernel": (3, 2), "stride": (2, 2), "pad": (1, 0)}
FUNCTIONS = ["add", "sub", "mul", "div", "power", "maximum", "minimum"]
COMPARISONS = ["equal", "not_equal", "greater", "greater_equal", "lesser", "lesser_equal"]


def cases(operator, inputs, *variants, is_train=True):
    return [Case(operator, inputs, attributes, is_train) for attributes in variants or [{}]]


def each(operators, inputs, *variants):
    return [case for name in operators.split() for case in cases(name, inputs, *variants)]


def grid(**choices):
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def layer_cases():
    pools = grid(
        kernel=[(3, 2)],
        stride=[(1, 1), (2, 3)],
        pad=[(0, 0), (1, 1)],
        pooling_convention=["valid", "full"],
    )
    pools = [
        p
        for p in pools
        if (p["stride"], p["pad"], p["pooling_convention"]) != ((2, 3), (1, 1), "full")
    ]
    pools += [WINDOW | {"pooling_convention": "full"}, {"kernel": (1, 1), "global_pool": True}]
    kinds = [{"pool_type": kind} for kind in ("max", "avg", "sum")]
    kinds += [{"pool_type": "avg", "count_include_pad": False}, {"pool_type": "lp", "p_value": 2}]
    norms = grid(fix_gamma=[True, False], use_global_stats=[False, True])
    leaky = grid(act_type=["leaky", "prelu", "elu", "gelu"], slope=[0.3])
    return [
        *cases(
            "Convolution",
            [IMAGES],
            *grid(
                kernel=[(3, 2)],
                num_filter=[4],
                num_group=[1, 2, 4],
                stride=[(1, 1), (2, 3)],
                pad=[(0, 0), (2, 1)],
                dilate=[(1, 1), (2, 3)],
            ),
            {"kernel": (1, 1), "num_filter": 3, "no_bias": True},
            {"kernel": (3, 3), "num_filter": 8, "num_group": 4},
        ),
        *cases("FullyConnected", [IMAGES], {"num_hidden": 3}),
        *cases("FullyConnected", [CUBE], {"num_hidden": 2, "flatten": False, "no_bias": True}),
        *cases("Pooling", [IMAGES], *(pool | kind for pool in pools for kind in kinds)),
        *cases(
            "Pooling",
            [Values(IMAGES, "positive")],
            *grid(kernel=[(2, 2)], pool_type=["lp"], p_value=[1, 3]),
        ),
        *cases("BatchNorm", [IMAGES], *norms, {"eps": 1e-5, "momentum": 0.7, "fix_gamma": False}),
        *cases("BatchNorm", [IMAGES], *norms[::2], is_train=False),
        *cases("BatchNorm", [ROWS], {"fix_gamma": False}),
        *cases("BatchNorm", [CUBE], *grid(axis=[1, -1], fix_gamma=[False])),
        *cases(
            "Activation",
            [ROWS],
            *grid(act_type=["relu", "sigmoid", "tanh", "softrelu", "softsign"]),
        ),
        *each("relu sigmoid tanh softsign", [ROWS]),
        *cases("LeakyReLU", [IMAGES], *leaky),
        # MXNet's gradient of selu is not the derivative of its output, so only that is compared.
        *cases("LeakyReLU", [IMAGES], {"act_type": "selu"}, is_train=False),
        *cases("LeakyReLU", [ROWS], {}, {"act_type": "prelu"}),
        *cases(
            "LRN", [(2, 7, 3, 2)], {"nsize": 3}, {"nsize": 5, "alpha": 0.7, "beta": 0.6, "knorm": 1}
        ),
        *cases("Dropout", [ROWS], {"p": 0}),
        *cases("Dropout", [ROWS], {"p": 0.5}, is_train=False),
        *each("softmax log_softmax", [CUBE], {}, {"axis": 1, "temperature": 2.5}),
        *cases("SoftmaxActivation", [ROWS]),
        *cases("SoftmaxActivation", [IMAGES], {"mode": "channel"}),
    ]


def sequence_window_cases():
    windows = [{"kernel": (3,)}, {"kernel": (3,), "stride": (2,), "pad": (1,)}]
    kinds = [{"pool_type": kind} for kind in ("max", "avg", "sum")]
    pools = [*windows, {"kernel": (2,), "stride": (2,), "pooling_convention": "full"}]
    pools += [{"kernel": (1,), "global_pool": True}]
    return [
        *cases(
            "Convolution",
            [SEQUENCES],
            *(window | {"num_filter": 3} for window in windows),
            {"kernel": (2,), "dilate": (3,), "num_filter": 6, "num_group": 2, "no_bias": True},
            {"kernel": (3,), "num_filter": 4, "num_group": 4, "layout": "NCW"},
        ),
        *cases("Pooling", [SEQUENCES], *(pool | kind for pool in pools for kind in kinds)),
        *cases(
            "Pooling",
            [SEQUENCES],
            windows[1] | {"pool_type": "avg", "count_include_pad": False},
            windows[1] | {"pool_type": "lp", "p_value": 2},
        ),
    ]


def enlarging_cases():
    small, filters = (2, 4, 3, 2), {"num_filter": 4, "no_bias": False}
    windows = grid(kernel=[(3, 2)], stride=[(1, 1), (2, 3)], pad=[(0, 0), (1, 0)])
    nearest = {"scale": 2, "sample_type": "nearest"}
    return [
        *cases(
            "Deconvolution",
            [small],
            *(window | filters | {"num_group": n} for window in windows for n in (1, 2, 4)),
            {"kernel": (1, 1), "num_filter": 3},
            WINDOW | filters | {"adj": (1, 1)},
            filters | {"kernel": (3, 2), "pad": (1, 0), "dilate": (2, 3)},
            {"kernel": (3, 3), "stride": (2, 2), "num_filter": 3, "target_shape": (6, 3)},
        ),
        *cases(
            "Deconvolution",
            [SEQUENCES],
            {"kernel": (3,), "num_filter": 3},
            filters | {"kernel": (4,), "stride": (3,), "pad": (1,), "adj": (2,), "num_group": 2},
        ),
        *cases("UpSampling", [small], *(nearest | {"scale": scale} for scale in (1, 2, 3))),
        *cases("UpSampling", [small, (2, 3, 6, 4)], nearest),
        *cases("UpSampling", [(2, 4, 6, 4), small], nearest | {"multi_input_mode": "sum"}),
        *cases(
            "UpSampling", [small], *grid(scale=[2, 3], sample_type=["bilinear"], num_filter=[4])
        ),
    ]


def sample_norm_cases():
    return [
        *cases("LayerNorm", [CUBE], {}, {"axis": 1, "eps": 0.1}),
        *cases("LayerNorm", [IMAGES], *grid(axis=[1, 2, -1])),
        *cases("LayerNorm", [ROWS], {}, {"axis": 0}),
        *cases("GroupNorm", [IMAGES], *grid(num_groups=[1, 2, 4])),
        *cases("GroupNorm", [SEQUENCES], {"num_groups": 2, "eps": 0.1}),
        *cases("InstanceNorm", [IMAGES]),
        *cases("InstanceNorm", [SEQUENCES], {"eps": 0.1}),
    ]


def length_cases():
    """Finite differences would change the lengths."""
    lengths, given = Values((3,), (4, 1, 2)), {"use_sequence_length": True}
    return [
        *each("SequenceMask SequenceLast SequenceReverse", [(4, 3, 2)]),
        *each("SequenceMask SequenceLast SequenceReverse", [(4, 3, 2), lengths], given),
        *each("SequenceMask SequenceLast SequenceReverse", [(4, 3, 2, 2), lengths], given),
        *each("SequenceMask SequenceLast", [(3, 5, 2), lengths], given | {"axis": 1}),
        *each("SequenceMask SequenceLast", [(3, 4), lengths], given | {"axis": 1}),
        *cases("SequenceMask", [ROWS, Values((3,), (0, 4, 2))], given | {"value": -3}),
    ]


def repeating_cases():
    return [
        *cases("tile", [ROWS], *grid(reps=[(2,), (2, 3), (2, 1, 2)])),
        *cases("tile", [IMAGES], {"reps": (1, 2, 1, 2)}),
        *cases("repeat", [CUBE], *grid(repeats=[2], axis=[None, 0, 1, -1])),
        *cases("broadcast_to", [(1, 3, 1)], *grid(shape=[(2, 3, 4), (2, 0, 0)])),
        *cases("broadcast_like", [(2, 1, 1), CUBE]),
    ]


def matmul_cases():
    pairs = [(ROWS, (3, 2)), ((4,), ROWS), (ROWS, (3,)), (CUBE, (4, 5)), (CUBE, (4,))]
    pairs += [((3,), CUBE), (ROWS, CUBE), (CUBE, (2, 4, 2)), ((1, 2, 3), CUBE)]
    return [Case("_npi_matmul", list(pair), {}) for pair in pairs]


def sorting_cases():
    results = ["indices", "value", "mask", "both"]
    return [
        *cases("topk", [CUBE], {}, {"k": 2, "dtype": "int32"}, {"k": 0, "ret_typ": "value"}),
        *cases("topk", [CUBE], *grid(k=[2], ret_typ=results, axis=[-1, 1], is_ascend=[0, 1])),
        *cases("topk", [CUBE], *grid(k=[5], ret_typ=results[:3], axis=[None])),
        *cases("topk", [IMAGES], *grid(k=[3], ret_typ=results[:3], axis=[1])),
        *each(
            "sort argsort", [CUBE], {"axis": -1}, {"axis": 0, "is_ascend": False}, {"axis": None}
        ),
    ]


def taking_cases():
    indices = Values((2, 3), (0, 2, -1, 2, 7, 1.6))
    return [
        *cases("take", [CUBE, indices], *grid(axis=[0, 1, -1], mode=["clip", "wrap"])),
        *cases("take", [(5,), Values((4,), 5)], {}, {"mode": "raise"}),
        *cases("take", [IMAGES, Values((3,), 4)], {"axis": 1}),
    ]


def certain_draws():
    """Random operators where only one result is possible. Others have statistical tests."""
    certain = Values((3, 3), (0, 1, 0, 0, 0, 1, 1, 0, 0))
    return [
        *cases("_random_uniform_like", [ROWS], {"low": 2, "high": 2}),
        *cases("_random_normal_like", [ROWS], {"loc": 3, "scale": 1e-9}),
        *cases("_shuffle", [(1, 3)], is_train=False),
        *cases("_sample_multinomial", [certain], {}, {"shape": (2, 4)}, is_train=False),
        *cases("_sample_multinomial", [Values((3,), (0, 0, 1))], {}, {"shape": 5}, is_train=False),
    ]


def loss_cases():
    norms = grid(
        normalization=["null", "batch", "valid"], use_ignore=[False, True], ignore_label=[1]
    )
    return [
        *cases("SoftmaxOutput", [ROWS, LABELS], {"grad_scale": 3}, {"smooth_alpha": 0.2}, *norms),
        *cases(
            "SoftmaxOutput", [CUBE, Values((2, 4), 3)], *(n | {"multi_output": True} for n in norms)
        ),
        *cases(
            "SoftmaxOutput",
            [CUBE, Values((2, 3), 4)],
            *(n | {"preserve_shape": True} for n in norms),
        ),
        *cases("SoftmaxOutput", [ROWS, Values(ROWS, "shares")], {"grad_scale": 2}),
        *each("LinearRegressionOutput MAERegressionOutput", [ROWS, ROWS], {}, {"grad_scale": 3}),
        *each("LinearRegressionOutput LogisticRegressionOutput", [(4, 1), Values((4,), 2)]),
        *cases("LogisticRegressionOutput", [ROWS, Values(ROWS, 2)], {"grad_scale": 3}),
        *cases("MakeLoss", [ROWS], {}, {"grad_scale": 2, "normalization": "batch"}),
        *cases("BlockGrad", [ROWS]),
    ]


def arithmetic_cases():
    scalars = [
        "plus",
        "minus",
        "rminus",
        "mul",
        "div",
        "rdiv",
        "power",
        "rpower",
        "maximum",
        "minimum",
    ]
    return [
        *each(
            "negative abs square exp expm1 sin cos sign floor ceil round zeros_like ones_like",
            [ROWS],
        ),
        *each("reciprocal sqrt rsqrt log log1p", [POSITIVE]),
        *cases("clip", [ROWS], {"a_min": -0.5, "a_max": 1}),
        *cases("Cast", [ROWS], {"dtype": "float64"}),
        *each(
            "elemwise_add elemwise_sub elemwise_mul elemwise_div broadcast_add", [ROWS, POSITIVE]
        ),
        *each(
            " ".join(f"broadcast_{f}" for f in FUNCTIONS), [Values((2, 1, 3), "positive"), POSITIVE]
        ),
        *each(" ".join(f"_{name}_scalar" for name in scalars), [POSITIVE], {"scalar": 1.5}),
        *cases("add_n", [ROWS] * 3),
        *each(
            "sum mean max min",
            [CUBE],
            {},
            {"axis": -1},
            {"axis": (0, 2), "keepdims": True},
            {"axis": 0, "exclude": True},
        ),
        *cases("norm", [CUBE], {}, {"ord": 1, "axis": 1, "keepdims": True}),
        *each("argmax argmin", [CUBE], {"axis": 1}, {"axis": -1, "keepdims": True}),
        *cases(
            "dot", [(3, 3), (3, 3)], *grid(transpose_a=[False, True], transpose_b=[False, True])
        ),
        *cases("dot", [CUBE, (4, 2, 3)]),
        *cases("dot", [CUBE, (5, 3, 2)], {"transpose_a": True, "transpose_b": True}),
        *cases("dot", [(4,), (4,)]),
        *cases(
            "batch_dot",
            [(2, 3, 3), (2, 3, 3)],
            *grid(transpose_a=[False, True], transpose_b=[False, True]),
        ),
    ]


def shape_cases():
    codes = [(4, -1), (0, -1, 2), (-2,), (-3, -2), (0, -4, -1, 2, -2), (-1, 0)]
    return [
        *each("Flatten _copy transpose", [IMAGES]),
        *cases(
            "Reshape",
            [IMAGES],
            *grid(shape=codes),
            {"shape": (-1, 0), "reverse": True},
            {"target_shape": (8, 0)},
        ),
        *cases("reshape_like", [ROWS, (2, 6)]),
        *cases("expand_dims", [ROWS], *grid(axis=[0, -1])),
        *cases("squeeze", [(1, 3, 1)], {}, {"axis": 2}),
        *cases("transpose", [CUBE], {"axes": (1, 2, 0)}),
        *cases("SwapAxis", [CUBE], {"dim1": 0, "dim2": 2}),
        *cases("Concat", [IMAGES, (2, 3, 6, 5), IMAGES]),
        *cases("Concat", [ROWS, ROWS], *grid(dim=[0, -1])),
        *cases(
            "SliceChannel",
            [IMAGES],
            *grid(num_outputs=[1, 2, 4]),
            {"num_outputs": 3, "axis": -2},
            {"num_outputs": 2, "axis": 0, "squeeze_axis": True},
            {"num_outputs": 4, "squeeze_axis": True},
            {"num_outputs": 5, "axis": 3, "squeeze_axis": True},
        ),
        *cases("stack", [ROWS, ROWS, ROWS], *grid(axis=[0, 1, -1])),
        *cases("stack", [IMAGES, IMAGES], {"axis": 2}),
        *cases(
            "slice",
            [CUBE],
            {"begin": (None, 1), "end": (1, None)},
            {"begin": (0, None, -1), "end": (2, None, 0), "step": (1, 2, -2)},
        ),
        *cases(
            "slice_axis",
            [CUBE],
            {"axis": -1, "begin": 1, "end": -1},
            {"axis": 1, "begin": -2, "end": None},
        ),
        *cases("pick", [ROWS, Values((4,), 5)], {}, {"keepdims": True, "mode": "wrap"}),
        *cases("pick", [CUBE, Values((2, 4), 3)], {"axis": 1}),
    ]


def corner_cases():
    """Where the result has steps or corners, so that finite differences cannot check it."""
    return [
        *each(
            " ".join(f"broadcast_{f}" for f in COMPARISONS + FUNCTIONS[-2:]),
            [COARSE, Values((1, 3), "coarse")],
        ),
        *each(
            " ".join(f"_{f}_scalar" for f in COMPARISONS + FUNCTIONS[-2:]), [COARSE], {"scalar": 1}
        ),
        *each("relu abs LeakyReLU max min", [COARSE]),
        *cases("clip", [COARSE], {"a_min": 0, "a_max": 1}),
        *cases("Pooling", [Values(IMAGES, "coarse")], WINDOW),
        *cases("where", [Values(ROWS, 2), ROWS, ROWS]),
        *cases("where", [Values((4,), 2), ROWS, ROWS]),
        *cases("Cast", [ROWS], {"dtype": "float16"}),
        *cases("Embedding", [Values((2, 9), 5)], *grid(input_dim=[3, 7], output_dim=[4])),
        *cases("Embedding", [Values(CUBE, 5)], {"input_dim": 5, "output_dim": 19}),
        *cases("Embedding", [(20,)], {"input_dim": 2, "output_dim": 1}),  # fractions, some below 0
        *cases(
            "one_hot",
            [Values((2, 3), 5)],
            {"depth": 4},
            {"depth": 5, "on_value": 3, "off_value": -1},
        ),
    ]


SMOOTH_CASES = layer_cases() + arithmetic_cases() + shape_cases()
SMOOTH_CASES += sequence_window_cases() + enlarging_cases() + sample_norm_cases()
SMOOTH_CASES += repeating_cases() + matmul_cases() + sorting_cases()
CASES = SMOOTH_CASES + loss_cases() + corner_cases() + length_cases()
CASES += taking_cases() + certain_draws()


def results(mx, case):
    """The output, the gradients and the statistics after one pass there and back, in float32."""
    symbol = case.symbol(mx)
    arrays = {name: mx.nd.array(values) for name, values in case.values(symbol).items()}
    statistics = {name: arrays.pop(name) for name in symbol.list_auxiliary_states()}
    gradients = {name: mx.nd.zeros(array.shape) for name, array in arrays.items()}
    if case.operator == "Embedding":
        del gradients["in0"]  # MXNet refuses to differentiate by the indices
    if case.operator == "_shuffle":
        gradients = None  # and to differentiate this at all
    executor = symbol.bind(mx.cpu(), arrays, gradients, aux_states=statistics)
    output = executor.forward(is_train=case.is_train)[0]
    found = {"output": output.asnumpy()}
    if case.is_train:
        weights = np.random.RandomState(1).normal(size=output.shape)
        executor.backward(mx.nd.array(weights, dtype=output.dtype))
        found |= {f"gradient of {name}": array.asnumpy() for name, array in gradients.items()}
    return found | {name: array.asnumpy() for name, array in statistics.items()}

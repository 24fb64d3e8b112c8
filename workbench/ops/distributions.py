"""Three operators for each distribution: `_random_x` takes its parameters as numbers,
`_random_x_like` also the shape of an array, and `_sample_x` takes them as arrays."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import dropout, movement, sampling
from workbench.backend.transfers import to_host, write
from workbench.ops.joining import same_shape
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan
from workbench.ops.sources import Source

_Float = Literal["float32", "float64", "float16"]


class _Distribution(NamedTuple):
    meaning: str
    defaults: dict[str, float]
    draw: Callable[..., Any]  # from a generator, the parameters and a shape
    condition: str
    holds: Callable[..., Any]
    kernel: Callable[..., None] | None = None  # which draws on any device


def _spread_poisson(generator: np.random.Generator, mu: Any, alpha: Any, shape: Shape) -> Any:
    spread = np.where(alpha > 0, alpha, 1)
    rates = np.where(alpha > 0, generator.gamma(1 / spread, spread * mu, shape), mu)
    return generator.poisson(rates)


_DISTRIBUTIONS = {
    "uniform": _Distribution(
        "Values spread evenly from `low` to `high`",
        {"low": 0.0, "high": 1.0},
        lambda generator, low, high, shape: low + (high - low) * generator.random(shape),
        "low at most high",
        lambda low, high: low <= high,
        dropout.uniform,
    ),
    "normal": _Distribution(
        "Gaussian values of a mean and a standard deviation",
        {"loc": 0.0, "scale": 1.0},
        np.random.Generator.normal,
        "a standard deviation of at least 0",
        lambda loc, scale: scale >= 0,
        sampling.normal,
    ),
    "gamma": _Distribution(
        "Values from the gamma distribution of shape `alpha` and scale `beta`",
        {"alpha": 1.0, "beta": 1.0},
        np.random.Generator.gamma,
        "alpha and beta above 0",
        lambda alpha, beta: (alpha > 0) & (beta > 0),
    ),
    "exponential": _Distribution(
        "Waiting times between events that come at the rate `lam`",
        {"lam": 1.0},
        lambda generator, lam, shape: generator.exponential(1 / lam, shape),
        "lam above 0",
        lambda lam: lam > 0,
    ),
    "poisson": _Distribution(
        "Counts of events that come at the rate `lam`",
        {"lam": 1.0},
        np.random.Generator.poisson,
        "lam of at least 0",
        lambda lam: lam >= 0,
    ),
    "negative_binomial": _Distribution(
        "Counts of failures before `k` successes, each of probability `p`",
        {"k": 1, "p": 1.0},
        np.random.Generator.negative_binomial,
        "k above 0, and p above 0 and at most 1",
        lambda k, p: (k > 0) & (p > 0) & (p <= 1),
    ),
    "generalized_negative_binomial": _Distribution(
        "Counts of mean `mu` and variance mu + `alpha`·mu²",
        {"mu": 1.0, "alpha": 1.0},
        _spread_poisson,
        "mu and alpha of at least 0",
        lambda mu, alpha: (mu >= 0) & (alpha >= 0),
    ),
}
_AS_INPUTS = {"loc": "mu", "scale": "sigma"}


class _Drawing(Operator):
    _distribution: ClassVar[_Distribution]

    def _check(self, *parameters: Any) -> None:
        if not np.all(self._distribution.holds(*parameters)):
            raise ValueError(f"{self.op_name} needs {self._distribution.condition}")

    def _draw(self, out: Array, seed: Array, layer: int, *parameters: Any) -> None:
        arrays = [to_host(parameter).astype(np.float64) for parameter in parameters]
        self._check(*arrays)
        lined_up = (a.reshape(a.shape + (1,) * (out.ndim - a.ndim)) for a in arrays)
        write(out, self._distribution.draw(_generator(seed, layer), *lined_up, out.shape))


class _FromNumbers(_Drawing):
    def __post_init__(self) -> None:
        self._check(*self._parameters())

    def _parameters(self) -> list[float]:
        return [vars(self)[name] for name in self._distribution.defaults]

    def _fill(self, plan: Plan, out: Array) -> None:
        kernel: Callable[..., None] = self._distribution.kernel or self._draw
        plan.launch(kernel, out, *plan.noise(), *self._parameters())


class _Like(_FromNumbers):
    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": data}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        self._fill(plan, out)
        return _no_gradients(plan)


class _FromArrays(_Drawing):
    _takes_integers = True

    def inputs(self) -> dict[str, Role]:
        return {_AS_INPUTS.get(name, name): "data" for name in self._distribution.defaults}

    def shapes(self, *parameters: Shape) -> dict[str, Shape]:
        return {"output": same_shape(*parameters) + vars(self)["shape"]}

    def apply(self, plan: Plan, out: Array, *parameters: Array) -> Backward:
        plan.launch(self._draw, out, *plan.noise(), *parameters)
        return _no_gradients(plan)

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(vars(self)["dtype"])


@defines("_random_randint", "random_randint")
class RandomIntegers(Source):
    """Whole numbers from `low` to below `high`, all equally likely."""

    low: int
    high: int
    shape: Shape = ()
    ctx: str = ""
    dtype: Literal["int32", "int64"] = "int32"

    def __post_init__(self) -> None:
        check_integer_range(self.low, self.high, np.dtype(self.dtype))

    def _fill(self, plan: Plan, out: Array) -> None:
        plan.launch(self._draw, out, *plan.noise())

    def _draw(self, out: Array, seed: Array, layer: int) -> None:
        write(out, _generator(seed, layer).integers(self.low, self.high, out.shape))


def check_integer_range(low: int, high: int, dtype: np.dtype) -> None:
    if dtype.kind not in "iu":
        raise ValueError(f"randint needs a dtype of integers, not {dtype}")
    if not np.iinfo(dtype).min <= low < high <= np.iinfo(dtype).max + 1:
        raise ValueError(f"randint needs low below high, both within {dtype}, not {low} and {high}")


def _generator(seed: Array, layer: int) -> np.random.Generator:
    return np.random.default_rng([int(seed[0]), layer])


def _no_gradients(plan: Plan) -> Backward:
    def backward(d_out: Array, *d_inputs: Array) -> None:
        for d_input in d_inputs:
            if d_input is not None:
                plan.launch(movement.fill, d_input, 0.0)

    return backward


def _define(name: str, distribution: _Distribution) -> None:
    def form(names: list[str], bases: tuple[type, ...], ending: str, **settings: Any) -> None:
        members = {key: default for key, (_, default) in settings.items()} | {
            "__annotations__": {key: kind for key, (kind, _) in settings.items()},
            "__doc__": f"{distribution.meaning}{ending}.",
            "__module__": __name__,
            "__qualname__": f"_define.<locals>.{names[0]}",
            "_distribution": distribution,
        }
        defines(*names)(type(names[0], bases, members))

    numbers = {key: (type(default), default) for key, default in distribution.defaults.items()}
    shape, dtype = (Shape, ()), (_Float, "float32")
    names = [f"_random_{name}", f"random_{name}", *[name] * (name in ("uniform", "normal"))]
    form(names, (_FromNumbers, Source), "", **numbers, shape=shape, ctx=(str, ""), dtype=dtype)
    if distribution.kernel is None:  # the other two are in sampling.py
        form([f"_random_{name}_like"], (_Like,), ", in the shape of the data", **numbers)
    ending = ": an array of `shape` for each element of the inputs"
    form([f"_sample_{name}", f"sample_{name}"], (_FromArrays,), ending, shape=shape, dtype=dtype)


for _name, _each in _DISTRIBUTIONS.items():
    _define(_name, _each)

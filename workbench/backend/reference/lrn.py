"""Local response normalization: y = x · (constant + weight · Σx²)^−power, across channels."""

from typing import NamedTuple

from workbench.backend.arrays import Array


class Rule(NamedTuple):
    reach: int  # how many channels on each side count
    constant: float
    weight: float
    power: float


def forward(out: Array, data: Array, rule: Rule) -> None:
    out[...] = data * _base(data, rule) ** -rule.power


def gradient(d_data: Array, d_out: Array, data: Array, rule: Rule) -> None:
    base = _base(data, rule)
    direct = d_out * base**-rule.power
    d_data[...] = direct - 2 * rule.power * data * _neighbourhood(direct * data / base, rule)


def _base(data: Array, rule: Rule) -> Array:
    return rule.constant + _neighbourhood(data * data, rule)


def _neighbourhood(values: Array, rule: Rule) -> Array:
    sums = values.copy()
    for distance in range(1, min(rule.reach + 1, values.shape[1])):
        sums[:, distance:] += values[:, :-distance]
        sums[:, :-distance] += values[:, distance:]
    return rule.weight * sums

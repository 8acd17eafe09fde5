"""Functions for model steps. Each works on plain numbers and, once compiled, on SIMD lanes."""

import math
from typing import Any

import numpy as np

exp, expm1, log, log1p, sqrt, tanh = np.exp, np.expm1, np.log, np.log1p, np.sqrt, np.tanh
maximum, minimum, floor, sin, cos = np.maximum, np.minimum, np.floor, np.sin, np.cos

NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Choose by a condition that may depend on parameters. Both sides are computed."""
    return np.where(condition, if_true, if_false)[()]


def anywhere(condition: Any) -> bool:
    """Whether the condition holds in any lane: lets a step skip work that no lane needs."""
    return bool(np.any(condition))


def sigmoid(x: Any) -> Any:
    """The logistic function."""
    return 1.0 / (1.0 + exp(-x))


def lgamma(x: Any) -> Any:
    """The logarithm of the size of the gamma function."""
    return math.lgamma(x)


def mills_ratio(x: Any) -> Any:
    """The normal distribution's tail beyond |x|, over its density there. It never underflows."""
    from scipy import special

    return math.sqrt(math.pi / 2) * special.erfcx(np.abs(x) / math.sqrt(2))


def bessel_i0e(x: Any) -> Any:
    """The modified Bessel function I0(x), times exp(-|x|) so that it never overflows."""
    from scipy import special

    return special.i0e(x)


def normal_cdf(x: Any) -> Any:
    """The chance that a standard normal number is below x."""
    tail = NORMAL_PEAK * mills_ratio(x) * exp(-0.5 * x * x)
    return where(x < 0, tail, 1.0 - tail)


def normal_log_cdf(x: Any) -> Any:
    """Its logarithm, exact however far into either tail."""
    scaled, exponent = NORMAL_PEAK * mills_ratio(x), -0.5 * x * x
    return where(x < 0, log(scaled) + exponent, log1p(-scaled * exp(exponent)))


def log_sum_exp(row: Any, scale: Any = 1.0) -> Any:
    """log Σ exp(scale * entry), over a row of a table or a tuple."""
    top, total = -1e308, 0.0
    for k in range(len(row)):
        top = maximum(top, scale * row[k])
    for k in range(len(row)):
        total += exp(scale * row[k] - top)
    return top + log(total)


def softmax(row: Any, index: int, scale: Any = 1.0) -> Any:
    """One entry's probability, in proportion to exp(scale * entry)."""
    total = 1.0
    for k in range(len(row)):
        if k != index:
            total += exp(scale * (row[k] - row[index]))
    return 1.0 / total


def add_pairs(first: Any, second: Any) -> Any:
    """The sum of two numbers that are each held as a link's pair (a, b), for a * exp(b)."""
    top = maximum(maximum(first[1], second[1]), -1e308)
    return first[0] * exp(first[1] - top) + second[0] * exp(second[1] - top), top

"""A choice with its time: the first passage of a diffusion through one of two boundaries.

The density's two series are those of Navarro and Fuss 2009, J Math Psychol 53:222. Their number of
terms is fixed, at enough for rounding error alone, so the density has no steps in its parameters.
"""

import math

import numpy as np

from cohortfit.authoring import (
    Link,
    ModelError,
    Numbers,
    Parameters,
    Real,
    add_pairs,
    exp,
    maximum,
    minimum,
    positive,
    sqrt,
    unit,
    where,
)
from cohortfit_builtin.links.choice import NORMAL_PEAK
from cohortfit_builtin.links.passage import Pair, by_and_after, ever

LATE = 0.5  # time / threshold², from which the large-time series takes over
NEGLIGIBLE = -60.0  # a floor on exponents within a series, which keeps out slow subnormal numbers


def sin_pi(x: Real) -> Real:
    """sin(πx) for x from -1/2 to 1/2, by Taylor's series."""
    angle, series = math.pi * x, 1.0
    for order in range(21, 1, -2):
        series = 1.0 - angle * angle * (1.0 / (order * (order - 1))) * series
    return angle * series


def early_series(distance: Real, near: Real, far: Real) -> Real:
    """Σ (w + 2k) exp(-2k(k + w) / u) for |k| ≤ 3, from exp(-2w / u) and exp(-2(1 - w) / u)."""
    both = near * far
    square = both * both
    ahead = distance + 4.0 + square * square * both * near * (distance + 6.0)
    ahead = distance + 2.0 + square * both * near * ahead
    behind = distance - 4.0 + square * square * far * (distance - 6.0)
    behind = distance - 2.0 + square * far * behind
    return maximum(distance + both * near * ahead + far * behind, 0.0)  # rounding, at w = 0 or 1


def late_series(cosine: Real, decay: Real) -> Real:
    """Σ k exp(-(k² - 1)π²u / 2) sin(kπw) / sin(πw) for k ≤ 4, from cos(πw) and exp(-π²u / 2)."""
    square, twice = decay * decay, 2.0 * cosine
    third, fifth = square * decay, square * square * decay
    tail = 3.0 * (twice * twice - 1.0) + fifth * square * 4.0 * twice * (twice * twice - 2.0)
    return 1.0 + third * (2.0 * twice + fifth * tail)


def first_passage(p: Parameters, drift: Real, choice: int, time: Real) -> tuple[Real, Real]:
    """The density of reaching a boundary first at a positive time, as a link's pair."""
    start, width = p.starting_point, p.threshold
    sine, cosine = sin_pi(minimum(start, 1.0 - start)), sin_pi(0.5 - start)
    distance, rest = (1.0 - start, start) if choice else (start, 1.0 - start)
    away, cosine = (-drift, -cosine) if choice else (drift, cosine)
    rate, inverse_square = 1.0 / time, 1.0 / (width * width)
    early = time * inverse_square < LATE
    falloff, fading = -2.0 * width * width * rate, -0.5 * math.pi**2 * time * inverse_square
    near = exp(maximum(where(early, falloff * distance, fading), NEGLIGIBLE))  # serves both series
    far = exp(maximum(falloff * rest, NEGLIGIBLE))
    factor = where(
        early,
        NORMAL_PEAK * width * rate * sqrt(rate) * early_series(distance, near, far),
        math.pi * inverse_square * sine * late_series(cosine, near),
    )
    shortfall = width * distance + away * time
    late_exponent = fading - away * (width * distance + 0.5 * away * time)
    return factor, where(early, -0.5 * shortfall * shortfall * rate, late_exponent)


def drift_of(values: Numbers) -> Real:
    if len(values) != 2:
        raise ModelError("The link 'wiener' needs exactly two options on offer on every trial.")
    return values[1] - values[0]


def wiener(p: Parameters, values: Numbers, choice: int, rt: float) -> tuple[Real, Real]:
    time = rt - p.non_decision_time
    too_soon = time <= 0.0
    factor, exponent = first_passage(p, drift_of(values), choice, where(too_soon, 1.0, time))
    return factor, where(too_soon, -math.inf, exponent)


def boundary(p: Parameters, values: Numbers, choice: int) -> tuple[Real, Real]:
    """How far off a boundary is, and the drift away from it."""
    gap = p.threshold * (1.0 - p.starting_point if choice else p.starting_point)
    return gap, -drift_of(values) if choice else drift_of(values)


def cumulative(p: Parameters, values: Numbers, choice: int, rt: float) -> Pair:
    (gap, away), time = boundary(p, values, choice), rt - p.non_decision_time
    if rt == math.inf:
        return ever(p.threshold, gap, away)
    factor, exponent = by_and_after(p.threshold, gap, away, where(time <= 0.0, 1.0, time))[0]
    return factor, where(time <= 0.0, -math.inf, exponent)


def survival(p: Parameters, values: Numbers, rt: float) -> Pair:
    time, total = maximum(rt - p.non_decision_time, 1e-100), (0.0, -math.inf)
    for choice in range(2):
        gap, away = boundary(p, values, choice)
        total = add_pairs(total, by_and_after(p.threshold, gap, away, time)[1])
    return total


def upper_probability(pull: float, start: float) -> float:
    """The chance of ending at the upper boundary, where `pull` is drift times threshold."""
    if abs(pull) < 1e-100:
        return start
    behind = start if pull > 0 else 1.0 - start
    downstream = math.expm1(-2.0 * abs(pull) * behind) / math.expm1(-2.0 * abs(pull))
    return downstream if pull > 0 else 1.0 - downstream


def draw_lone_passage(gap: float, speed: float, rng: np.random.Generator) -> float:
    """An inverse Gaussian time (Michael, Schucany and Haas 1976), in a form that allows speed 0."""
    square, pull = rng.standard_normal() ** 2, gap * speed
    time = 2.0 * gap * gap / (2.0 * pull + square + math.sqrt(square * (square + 4.0 * pull)))
    return time if rng.random() * (gap + speed * time) <= gap else (gap / speed) ** 2 / time


def clear_path_probability(p: Parameters, choice: int, gap: float, time: float) -> float:
    """The chance that a path that reaches one boundary at this time has not touched the other."""
    factor, exponent = first_passage(p, 0.0, choice, time)  # the drift cancels in the ratio
    rate = 1.0 / time
    alone = NORMAL_PEAK * gap * rate * math.sqrt(rate)
    chance = factor / alone * math.exp(exponent + 0.5 * gap * gap * rate)
    if math.isnan(chance):  # no time would ever be accepted
        raise FloatingPointError
    return chance


def draw_passage(p: Parameters, drift: float, rng: np.random.Generator) -> tuple[int, float]:
    """An exact draw: the boundary, then times to reach it until one's path misses the other.

    On average this takes at most two tries.
    """
    choice = 1 if rng.random() < upper_probability(drift * p.threshold, p.starting_point) else 0
    gap = p.threshold * (1.0 - p.starting_point if choice else p.starting_point)
    while True:
        time = draw_lone_passage(gap, abs(drift), rng)
        if time < 1e-100 or rng.random() < clear_path_probability(p, choice, gap, time):
            return choice, time


def draw_wiener(p: Parameters, values: Numbers, rng: np.random.Generator) -> tuple[int, float]:
    choice, time = draw_passage(p, drift_of(values), rng)
    return choice, p.non_decision_time + time


WIENER = Link(
    name="wiener",
    description="Diffusion between two options, drifting by the second's value less the first's",
    citation="Ratcliff 1978, Psychol Rev 85:59; Navarro and Fuss 2009, J Math Psychol 53:222",
    observes="choice_and_time",
    parameters={
        "threshold": positive("distance between the two boundaries", mean=0.5, sd=0.7),
        "non_decision_time": positive("seconds spent on perceiving and moving", mean=-1.5, sd=1),
        "starting_point": unit("share of the way towards the second option", sd=0.7),
    },
    score=wiener,
    draw=draw_wiener,
    survival=survival,
    cumulative=cumulative,
)

"""The diffusion whose drift, starting point and non-decision time vary from trial to trial.

The normal drift integrates in closed form. The two uniform ranges take Gauss-Legendre rules, with
as many nodes as the integrand's change across them calls for. Time is in units of threshold²,
and distance in units of the threshold.
"""

import math
from typing import NamedTuple

import numpy as np

from cohortfit.authoring import (
    Link,
    Numbers,
    Parameters,
    Real,
    anywhere,
    cos,
    exp,
    maximum,
    minimum,
    positive,
    sin,
    sqrt,
    unit,
    where,
)
from cohortfit_builtin.links.choice import NORMAL_PEAK
from cohortfit_builtin.links.passage import Pair
from cohortfit_builtin.links.wiener import WIENER, draw_passage, drift_of

LATE = 0.3  # from here on, the large-time series is used
MOST = 32  # nodes of one rule


def _rules() -> tuple[np.ndarray, np.ndarray]:
    """Row n holds the rule of n nodes, from 0 to 1. Rounded, to be the same on every machine."""
    nodes, weights = np.zeros((2, MOST + 1, MOST))
    for count in range(1, MOST + 1):
        nodes[count, :count], weights[count, :count] = np.polynomial.legendre.leggauss(count)
    return np.round((nodes + 1) / 2, 13), np.round(weights / 2, 13)


NODES, WEIGHTS = _rules()


class Diffusion(NamedTuple):
    """One trial's, with the boundary that was reached at 0."""

    threshold: float
    starting_point: float


def nodes_for(roughness: Real) -> int:
    """Enough for every lane.

    A roughness adds up how far the log integrand moves across the range, and how near a singularity
    is. Its weights were fitted so that each rule errs by less than 4e-7 over the range in the docs.
    """
    count = 2
    while count < MOST and anywhere(roughness > (count - 1.25) ** 2):
        count += 1
    return count


def early_part(
    near: Real, spread: Real, away: Real, variance: Real, end: Real, span: Real, scale: Real
) -> Real:
    """The small-time series over `span` up to `end`, in y = 1 / √time: it is nearly normal."""
    root, lower_root = sqrt(end), sqrt(maximum(end - span, 1e-30))
    first = 1.0 / root
    negligible = sqrt(first * first + (40.0 + 2.0 * abs(away)) / (near * near)) - first
    length = minimum(span / (root * lower_root * (root + lower_root)), negligible)
    last, reach = first + length, (near + spread) * length
    fall = 0.5 * near * near * length * (first + last)
    times = nodes_for(
        fall + reach * (0.8 + 0.01 * reach) + length * root * (26 + 7 * abs(away) * root)
    )
    sharpest = spread * minimum(last, sqrt(first * first + 2.0 / (near * near)))
    starts = nodes_for(spread * (2.4 * abs(away) + 5.0 * first) + sharpest * (3.2 + 0.7 * sharpest))
    total = 0.0
    for i in range(times):
        y = first + length * NODES[times, i]
        rate = y * y
        time = 1.0 / rate
        damping = 1.0 / (1.0 + variance * time)
        curvature, shift = -0.5 * rate * damping, away * time
        falloff = -2.0 * minimum(rate, 100.0)  # keeps out slow subnormal numbers
        both, inner = exp(falloff), 0.0
        for j in range(starts):
            w = near + spread * NODES[starts, j]
            ahead = exp(falloff * w)
            behind = both / ahead
            images = (
                w + both * ahead * (w + 2.0) + behind * (w - 2.0 + both * both * behind * (w - 4.0))
            )
            inner += (
                WEIGHTS[starts, j] * images * exp(curvature * (w + shift) * (w + shift) - scale)
            )
        total += WEIGHTS[times, i] * sqrt(damping) * inner
    return 2.0 * NORMAL_PEAK * length * total


def late_part(
    near: Real, spread: Real, away: Real, variance: Real, end: Real, span: Real, scale: Real
) -> Real:
    """The large-time series over `span` up to `end`."""
    begin = end - span
    times = nodes_for(span * (1.4 * (away * away + math.pi**2) + 11.0 / begin))
    starts = nodes_for(0.2 + spread * (2.0 * (abs(away) + math.pi) + 4.5 * spread / begin))
    total = 0.0
    for i in range(times):
        time = begin + span * NODES[times, i]
        damping, fading = 1.0 / (1.0 + variance * time), -0.5 * math.pi**2 * time
        third = exp(3.0 * maximum(fading, -60.0))
        eighth = exp(8.0 * maximum(fading, -60.0))
        constant, inner = fading - 0.5 * away * away * time * damping - scale, 0.0
        for j in range(starts):
            w = near + spread * NODES[starts, j]
            twice = 2.0 * cos(math.pi * w)
            series = 1.0 + 2.0 * twice * third + 3.0 * (twice * twice - 1.0) * eighth
            drifting = exp(constant + damping * w * (0.5 * variance * w - away))
            inner += WEIGHTS[starts, j] * sin(math.pi * w) * series * drifting
        total += WEIGHTS[times, i] * sqrt(damping) * inner
    return math.pi * span * total


def full_diffusion(p: Parameters, values: Numbers, choice: int, rt: float) -> Pair:
    per_second, spread = 1.0 / (p.threshold * p.threshold), p.start_range
    away = (-p.threshold if choice else p.threshold) * drift_of(values)
    near = (1.0 - spread) * (1.0 - p.starting_point if choice else p.starting_point)
    variance, seconds = (p.drift_sd * p.threshold) ** 2, maximum(p.non_decision_range, 1e-30)
    too_soon = rt <= p.non_decision_time
    end = where(too_soon, 1.0, (rt - p.non_decision_time) * per_second)
    span = where(too_soon, 0.0, minimum(seconds * per_second, end))
    # No exponent in either series exceeds this by much, so neither underflows for nothing.
    reach = away * end, away * (end - span)
    short = maximum(near + minimum(*reach), minimum(near + spread + maximum(*reach), 0.0))
    scale = -0.5 * (short * short / (end * (1.0 + variance * end)) + math.pi**2 * (end - span))
    late, total = minimum(maximum(end - LATE, 0.0), span), 0.0 * span
    if anywhere(late > 0.0):
        part = late_part(near, spread, away, variance, maximum(end, LATE), late, scale)
        total += where(late > 0.0, part, 0.0)
    if anywhere(late < span):
        part = early_part(near, spread, away, variance, minimum(end, LATE), span - late, scale)
        total += where(late < span, part, 0.0)
    return maximum(total, 0.0) / seconds, scale


def draw(p: Parameters, values: Numbers, rng: np.random.Generator) -> tuple[int, float]:
    drift = drift_of(values) + p.drift_sd * rng.standard_normal()
    start = (1.0 - p.start_range) * p.starting_point + p.start_range * rng.random()
    choice, time = draw_passage(Diffusion(p.threshold, start), drift, rng)
    return choice, p.non_decision_time + p.non_decision_range * rng.random() + time


FULL_DIFFUSION = Link(
    name="full-diffusion",
    description="Diffusion whose drift, starting point and non-decision time vary across trials",
    citation="Ratcliff and Rouder 1998, Psychol Sci 9:347",
    observes="choice_and_time",
    parameters=WIENER.parameters
    | {
        "drift_sd": positive("sd of the drift across trials", mean=-0.3, sd=0.7),
        "start_range": unit("range of the start, as a share of the threshold", mean=-1.5, sd=0.7),
        "non_decision_range": positive("the most seconds added at random", mean=-2.2, sd=0.7),
    },
    score=full_diffusion,
    draw=draw,
)

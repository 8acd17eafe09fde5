"""A choice with its time, among any number of options: the first accumulator to its threshold.

Each option's value is its accumulator's drift.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cohortfit.authoring import (
    Link,
    Numbers,
    Parameters,
    Real,
    exp,
    maximum,
    mills_ratio,
    minimum,
    positive,
    sqrt,
    where,
)
from cohortfit_builtin.links.choice import NORMAL_PEAK, largest
from cohortfit_builtin.links.passage import Pair, lone_passage
from cohortfit_builtin.links.wiener import WIENER, draw_lone_passage

NARROWEST = 1e-6  # start_range / threshold_gap: below this, the formulas are all rounding error


def race(
    accumulator: Callable[..., tuple[Pair, Pair]],
    finish: Callable[..., float],
    never_ends: Callable[[Numbers], Any],
) -> dict[str, Any]:
    """A link's functions, from one accumulator's (density, survival) and its random time."""

    def outcome(p: Parameters, values: Numbers, winner: int, rt: float) -> Pair:
        """The density of the winner, times the chance that no other has finished."""
        time = rt - p.non_decision_time
        too_soon, factor, exponent = time <= 0.0, 1.0, 0.0
        for option in range(len(values)):
            density, survival = accumulator(p, values[option], where(too_soon, 1.0, time))
            own = density if option == winner else survival
            factor, exponent = factor * own[0], exponent + own[1]
        factor = where(never_ends(values), math.nan, where(too_soon, 1.0, factor))
        return factor, where(too_soon, -math.inf if winner >= 0 else 0.0, exponent)

    def draw(p: Parameters, values: Numbers, rng: np.random.Generator) -> tuple[int, float]:
        winner, best = 0, math.inf
        for option in range(len(values)):
            if math.isnan(values[option]) or never_ends(values):
                raise FloatingPointError
            time = finish(p, values[option], rng)
            if math.isnan(time):
                raise FloatingPointError
            if time < best:
                winner, best = option, time
        return winner, p.non_decision_time + best

    return {"score": outcome, "draw": draw, "survival": lambda p, v, rt: outcome(p, v, -1, rt)}


def ballistic(p: Parameters, mean: Real, time: Real) -> tuple[Pair, Pair]:
    """Brown and Heathcote's equations 1 and 2, given a positive drift.

    `low` and `high` are the drifts that arrive just now from the highest and the lowest start, in
    sds from their mean. Normal tails are held relative to the one that is `nearest` the mean.
    """
    reach = maximum(p.start_range, NARROWEST * p.threshold_gap)
    low = p.threshold_gap / time - mean
    high = low + reach / time
    nearest = maximum(low, minimum(high, 0.0))
    scale, ahead = -0.5 * nearest * nearest, low > 0.0
    at_low = NORMAL_PEAK * exp(-0.5 * (low - nearest) * (low + nearest))
    at_high = NORMAL_PEAK * exp(-0.5 * (high - nearest) * (high + nearest))
    low_tail, high_tail = at_low * mills_ratio(low), at_high * mills_ratio(high)
    between = where(ahead, low_tail, -low_tail) + where(high > 0.0, -high_tail, high_tail)
    between += where((low <= 0.0) & (high > 0.0), 1.0, 0.0)
    excess = (at_high - abs(high) * high_tail) - (at_low - abs(low) * low_tail)
    # The chance of a positive drift is kept * exp(lost).
    tail, centre = NORMAL_PEAK * mills_ratio(mean), -0.5 * mean * mean
    kept, lost = where(mean < 0.0, tail, 1.0 - tail * exp(centre)), where(mean < 0.0, centre, 0.0)
    relative = exp(where(ahead, scale - lost, centre - scale))
    soon = 1.0 + time / reach * excess * relative / kept
    later = (time / reach * (maximum(high, 0.0) + excess) - tail * relative) / kept
    return (
        (maximum(mean * between + at_low - at_high, 0.0) / (reach * kept), scale - lost),
        (maximum(where(ahead, soon, later), 0.0), where(ahead, 0.0, scale)),
    )


def ballistic_time(p: Parameters, mean: float, rng: np.random.Generator) -> float:
    return (p.threshold_gap + p.start_range * rng.random()) / positive_normal(mean, rng)


def positive_normal(mean: float, rng: np.random.Generator) -> float:
    """By rejection: from the normal itself or, where that is mostly negative, an exponential."""
    rate = 0.5 * (math.sqrt(mean * mean + 4.0) - mean)
    while True:
        if mean >= 0.0:
            drawn = mean + rng.standard_normal()
            if drawn > 0.0:
                return drawn
        else:
            drawn = rng.standard_exponential() / rate
            if not rng.random() > math.exp(-0.5 * (drawn - mean - rate) ** 2):
                return drawn


def diffusing(p: Parameters, drift: Real, time: Real) -> tuple[Pair, Pair]:
    """Wald's distribution. Against a negative drift, only a share exp(reached) ever finishes."""
    rate, short = 1.0 / time, p.threshold - drift * time
    density = NORMAL_PEAK * p.threshold * rate * sqrt(rate), -0.5 * short * short * rate
    factor, exponent = lone_passage(p.threshold, abs(drift), time)[1]
    reached = exp(2.0 * minimum(drift, 0.0) * p.threshold)
    against = 1.0 - reached + reached * factor * exp(exponent)
    return density, (where(drift < 0.0, against, factor), where(drift < 0.0, 0.0, exponent))


def diffusing_time(p: Parameters, drift: float, rng: np.random.Generator) -> float:
    if drift < 0.0 and rng.random() > math.exp(2.0 * drift * p.threshold):
        return math.inf
    return draw_lone_passage(p.threshold, abs(drift), rng)


NON_DECISION = {"non_decision_time": WIENER.parameters["non_decision_time"]}
LBA = Link(
    name="lba",
    description="Linear ballistic accumulators, with positive drifts of sd 1 around the values",
    citation="Brown and Heathcote 2008, Cogn Psychol 57:153",
    observes="choice_and_time",
    parameters={
        "threshold_gap": positive("distance from the highest start to the threshold", sd=0.7),
        "start_range": positive("each start is uniform from 0 to this", mean=-0.7, sd=0.7),
    }
    | NON_DECISION,
    **race(ballistic, ballistic_time, lambda values: False),
)
RACING_DIFFUSION = Link(
    name="racing-diffusion",
    description="A diffusion for each option, drifting at its value towards one threshold",
    citation="Tillman, Van Zandt and Logan 2020, Psychon Bull Rev 27:911",
    observes="choice_and_time",
    parameters={"threshold": positive("distance to the threshold", mean=0.3, sd=0.7)}
    | NON_DECISION,
    **race(diffusing, diffusing_time, lambda values: largest(values) < 0.0),
)

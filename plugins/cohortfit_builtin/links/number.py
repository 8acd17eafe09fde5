"""Links for a response that is a number, such as a rating or a time."""

import math

import numpy as np

from cohortfit.authoring import (
    Link,
    ModelError,
    Parameters,
    Real,
    bessel_i0e,
    lgamma,
    positive,
    sigmoid,
    sin,
)
from cohortfit_builtin.links.choice import NORMAL_PEAK, normal_pair


def gaussian(p: Parameters, mean: Real, response: float) -> tuple[Real, Real]:
    precision = 1.0 / p.noise_sd
    deviation = (response - mean) * precision
    return NORMAL_PEAK * precision, -0.5 * deviation * deviation


def draw_gaussian(p: Parameters, mean: float, rng: np.random.Generator) -> float:
    if math.isnan(mean):  # it would pass for a missed trial
        raise FloatingPointError
    return mean + p.noise_sd * rng.standard_normal()


def log_normal(p: Parameters, log_median: Real, response: float) -> tuple[Real, Real]:
    possible = response > 0
    logarithm = math.log(response) if possible else 0.0
    factor, exponent = gaussian(p, log_median, logarithm)
    return factor, exponent - (logarithm if possible else math.inf)


def draw_log_normal(p: Parameters, log_median: float, rng: np.random.Generator) -> float:
    return math.exp(draw_gaussian(p, log_median, rng))


def gaussian_survival(p: Parameters, mean: Real, time: float) -> tuple[Real, Real]:
    return normal_pair((mean - time) / p.noise_sd)


def log_normal_survival(p: Parameters, log_median: Real, time: float) -> tuple[Real, Real]:
    return gaussian_survival(p, log_median, math.log(time))


def beta(p: Parameters, log_odds: Real, response: float) -> tuple[Real, Real]:
    if not 0.0 < response < 1.0:
        raise ModelError(
            "The link 'beta' needs responses strictly between 0 and 1. Divide a rating by its "
            "range, and move each end in by half a step of the scale."
        )
    above, below = p.precision * sigmoid(log_odds), p.precision * sigmoid(-log_odds)
    shape = (above - 1.0) * math.log(response) + (below - 1.0) * math.log1p(-response)
    return 1.0, shape + lgamma(p.precision) - lgamma(above) - lgamma(below)


def draw_beta(p: Parameters, log_odds: float, rng: np.random.Generator) -> float:
    if math.isnan(log_odds + p.precision):
        raise FloatingPointError
    drawn = rng.beta(p.precision * sigmoid(log_odds), p.precision * sigmoid(-log_odds))
    return min(max(drawn, 1e-300), 1.0 - 2.0**-53)  # rounding can reach an end


def von_mises(p: Parameters, direction: Real, response: float) -> tuple[Real, Real]:
    half_chord = sin(0.5 * (response - direction))
    return 0.5 / math.pi / bessel_i0e(p.concentration), -2.0 * p.concentration * half_chord**2


def draw_von_mises(p: Parameters, direction: float, rng: np.random.Generator) -> float:
    """By rejection from a normal curve that covers it, or from the uniform if it is wide."""
    sd = 0.5 * math.pi / math.sqrt(p.concentration)
    if math.isnan(sd):
        raise FloatingPointError
    while True:
        narrow = sd < 2.0
        error = sd * rng.standard_normal() if narrow else math.pi * (2.0 * rng.random() - 1.0)
        cover = -0.5 * (error / sd) ** 2 if narrow else 0.0
        height = -2.0 * p.concentration * math.sin(0.5 * error) ** 2
        if abs(error) <= math.pi and rng.random() < math.exp(height - cover):
            return (direction + error + math.pi) % (2.0 * math.pi) - math.pi


GAUSSIAN = Link(
    name="gaussian",
    description="A number, normal around the model's value",
    equations="Normal(value, noise_sd)",
    observes="number",
    parameters={"noise_sd": positive("standard deviation of the response")},
    score=gaussian,
    draw=draw_gaussian,
    survival=gaussian_survival,
)
LOG_NORMAL = Link(
    name="log-normal",
    description="A positive number, whose logarithm is normal around the model's value",
    equations="log response ~ Normal(value, noise_sd)",
    observes="number",
    parameters={"noise_sd": positive("standard deviation of the log response", mean=-1, sd=1)},
    score=log_normal,
    draw=draw_log_normal,
    survival=log_normal_survival,
)
BETA = Link(
    name="beta",
    description="A share between 0 and 1, whose mean has the model's value as its log odds",
    citation="Ferrari and Cribari-Neto 2004, J Appl Stat 31:799",
    observes="number",
    support=(0, 1),
    parameters={"precision": positive("the sum of the two shapes", mean=2.5, sd=1)},
    score=beta,
    draw=draw_beta,
)
VON_MISES = Link(
    name="von-mises",
    description="An angle in radians, around the model's value",
    observes="number",
    support=(-math.pi, math.pi),
    circular=True,
    parameters={"concentration": positive("about 1 / variance, when large", mean=2, sd=1.5)},
    score=von_mises,
    draw=draw_von_mises,
)

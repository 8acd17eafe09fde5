"""Links for a response that is a number, such as a rating or a time."""

import math

import numpy as np

from cohortfit.authoring import Link, Parameters, Real, positive

NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)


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


GAUSSIAN = Link(
    name="gaussian",
    description="A number, normal around the model's value",
    observes="number",
    parameters={"noise_sd": positive("standard deviation of the response")},
    score=gaussian,
    draw=draw_gaussian,
)
LOG_NORMAL = Link(
    name="log-normal",
    description="A positive number, whose logarithm is normal around the model's value",
    observes="number",
    parameters={"noise_sd": positive("standard deviation of the log response", mean=-1, sd=1)},
    score=log_normal,
    draw=draw_log_normal,
)

"""The diffusion, with a share of guesses that can come at any time.

Without them, one fast guess caps the non-decision time, and one lapse of attention widens the
threshold. A guess takes either option, at a time from one Lomax distribution for everyone.
"""

import numpy as np

from cohortfit.authoring import Link, Numbers, Parameters, exp, maximum, unit, where
from cohortfit_builtin.links.passage import Pair
from cohortfit_builtin.links.wiener import (
    NEGLIGIBLE,
    WIENER,
    cumulative,
    draw_wiener,
    survival,
    wiener,
)

SHAPE, SCALE = 3, 4.0  # a median of about 1 s, a mean of 2 s, and a tail that reaches minutes


def mixed(p: Parameters, diffusion: Pair, guess: float) -> Pair:
    """Without guesses the diffusion's exponent stays apart, since it alone could underflow."""
    factor, exponent = diffusion
    guessed = p.contaminant_share * guess
    decided = factor * exp(where(guessed > 0.0, maximum(exponent, 2 * NEGLIGIBLE), 0.0))
    return (1.0 - p.contaminant_share) * decided + guessed, where(guessed > 0.0, 0.0, exponent)


def later_guess(rt: float) -> float:
    """The chance that a guess comes after this time."""
    return (SCALE / (SCALE + rt)) ** SHAPE


def mixed_density(p: Parameters, values: Numbers, choice: int, rt: float) -> Pair:
    guess = 0.5 * SHAPE / (SCALE + rt) * later_guess(rt) if rt >= 0.0 else 0.0
    return mixed(p, wiener(p, values, choice, rt), guess)


def mixed_cumulative(p: Parameters, values: Numbers, choice: int, rt: float) -> Pair:
    return mixed(p, cumulative(p, values, choice, rt), 0.5 * (1.0 - later_guess(rt)))


def mixed_survival(p: Parameters, values: Numbers, rt: float) -> Pair:
    return mixed(p, survival(p, values, rt), later_guess(rt))


def draw_contaminated(
    p: Parameters, values: Numbers, rng: np.random.Generator
) -> tuple[int, float]:
    if rng.random() < p.contaminant_share:
        return 1 if rng.random() < 0.5 else 0, SCALE * np.expm1(rng.standard_exponential() / SHAPE)
    return draw_wiener(p, values, rng)


CONTAMINATED_WIENER = Link(
    name="contaminated-wiener",
    description="`wiener`, with a share of guesses that can be very fast or very slow",
    citation=WIENER.citation,
    observes="choice_and_time",
    parameters=WIENER.parameters
    | {"contaminant_share": unit("share of responses that are guesses", mean=-4, sd=1)},
    score=mixed_density,
    draw=draw_contaminated,
    survival=mixed_survival,
    cumulative=mixed_cumulative,
)

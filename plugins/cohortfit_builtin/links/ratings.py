"""Links for one of several ordered levels, such as a rating of confidence.

Level k has the cutpoint `criterion + spacing * (k - K / 2)` below it, so the cutpoints are centred
on `criterion`. The response is at least k with probability F(value of level k - that cutpoint).
"""

import math
from collections.abc import Callable

from cohortfit.authoring import (
    Link,
    Numbers,
    Parameters,
    Real,
    add_pairs,
    exp,
    expm1,
    minimum,
    positive,
    real,
    where,
)
from cohortfit_builtin.links.choice import normal_pair


def logistic_between(lower: Real, upper: Real) -> tuple[Real, Real]:
    """F(upper) - F(lower), as F(upper) F(-lower) (1 - exp(lower - upper)), which never cancels."""
    divisor = (1.0 + exp(-abs(upper))) * (1.0 + exp(-abs(lower)))
    return -expm1(lower - upper) / divisor, minimum(upper, 0.0) + minimum(-lower, 0.0)


def normal_between(lower: Real, upper: Real) -> tuple[Real, Real]:
    """Φ(upper) - Φ(lower), taken in whichever tail is the smaller."""
    flip = lower > -upper
    factor, exponent = normal_pair(where(flip, -upper, lower))
    return add_pairs(normal_pair(where(flip, -lower, upper)), (-factor, exponent))


def cumulative(between: Callable[..., tuple[Real, Real]]) -> Callable[..., tuple[Real, Real]]:
    def lead(p: Parameters, values: Numbers, level: int) -> Real:
        if 0 < level < len(values):
            return values[level] - p.criterion - p.spacing * (level - 0.5 * len(values))
        return math.inf if level == 0 else -math.inf

    def score(p: Parameters, values: Numbers, level: int) -> tuple[Real, Real]:
        lower, upper = lead(p, values, level + 1), lead(p, values, level)
        factor, exponent = between(lower, upper)
        return where(lower > upper, math.nan, factor), exponent  # cutpoints out of order

    return score


CUTPOINTS = {
    "criterion": real("the middle of the cutpoints", sd=1),
    "spacing": positive("distance between neighbouring cutpoints", sd=0.7),
}
ORDINAL = Link(
    name="ordinal",
    description="Ordered levels: the value, with logistic noise, falls between two cutpoints",
    citation="McCullagh 1980, J R Stat Soc B 42:109",
    parameters=CUTPOINTS,
    score=cumulative(logistic_between),
)
ORDINAL_PROBIT = ORDINAL.model_copy(
    update={
        "name": "ordinal-probit",
        "description": "Ordered levels: the value, with normal noise, falls between two cutpoints",
        "score": cumulative(normal_between),
    }
)

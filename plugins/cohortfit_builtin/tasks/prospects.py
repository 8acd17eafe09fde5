"""What the tasks with sums of money share."""

import math
from collections.abc import Iterator

import pandas as pd

from cohortfit.authoring import Fault, Real, exp


def utility(amount: float, curvature: Real, loss_aversion: Real) -> Real:
    """Prospect theory's value function (Tversky and Kahneman 1992), with one curvature."""
    if amount == 0:
        return 0.0
    size = exp(curvature * math.log(abs(amount)))  # one logarithm serves every lane
    return size if amount > 0 else -loss_aversion * size


def unsigned_losses(trials: pd.DataFrame) -> Iterator[Fault]:
    """Read as they stand, losses given as positive amounts would count as gains."""
    if (rows := trials["loss"] > 0).any():
        yield Fault(
            "loss",
            rows,
            "holds positive amounts, but a loss is zero or negative. Multiply the column by -1, "
            "with --scale loss=-1 or scale={'loss': -1}",
        )

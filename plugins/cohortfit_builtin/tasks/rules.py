"""Learning rules that several tasks share."""

from cohortfit.authoring import Numbers, Real


def delta_rule(table: Numbers, index: int, target: Real, rate: Real) -> Real:
    """Move one entry towards a target (Rescorla and Wagner 1972). Returns the prediction error."""
    error = target - table[index]
    table[index] += rate * error
    return error

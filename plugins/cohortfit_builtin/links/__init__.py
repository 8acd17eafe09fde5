"""Response rules."""

from cohortfit.authoring import Link, hookimpl
from cohortfit_builtin.links.choice import EPSILON_GREEDY, NOISY_SOFTMAX, SOFTMAX
from cohortfit_builtin.links.number import GAUSSIAN, LOG_NORMAL
from cohortfit_builtin.links.wiener import WIENER


@hookimpl
def cohortfit_links() -> list[Link]:
    return [SOFTMAX, NOISY_SOFTMAX, EPSILON_GREEDY, GAUSSIAN, LOG_NORMAL, WIENER]

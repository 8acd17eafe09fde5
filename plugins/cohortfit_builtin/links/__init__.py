"""Response rules."""

from cohortfit.authoring import Link, hookimpl
from cohortfit_builtin.links.choice import EPSILON_GREEDY, NOISY_SOFTMAX, SOFTMAX


@hookimpl
def cohortfit_links() -> list[Link]:
    return [SOFTMAX, NOISY_SOFTMAX, EPSILON_GREEDY]

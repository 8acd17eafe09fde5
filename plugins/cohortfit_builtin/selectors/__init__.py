"""Ways to compare models across a group."""

from cohortfit.authoring import Selector, hookimpl
from cohortfit_builtin.selectors.between_conditions import BETWEEN_CONDITIONS
from cohortfit_builtin.selectors.between_groups import BETWEEN_GROUPS
from cohortfit_builtin.selectors.fixed_effects import FFX
from cohortfit_builtin.selectors.frequentist import FREQUENTIST
from cohortfit_builtin.selectors.random_effects import RFX


@hookimpl
def cohortfit_selectors() -> list[Selector]:
    return [FFX, RFX, BETWEEN_GROUPS, BETWEEN_CONDITIONS, FREQUENTIST]

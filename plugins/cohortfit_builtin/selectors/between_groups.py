"""Do groups of subjects differ in how frequent each model is?"""

from typing import ClassVar

import numpy as np
import xarray as xr
from scipy import special

from cohortfit.authoring import DataError, Selector
from cohortfit.selection import (
    Families,
    described,
    natural_order,
    robustness,
    standard_errors,
    strength,
)
from cohortfit_builtin.selectors.frequencies import Posterior, infer
from cohortfit_builtin.selectors.options import FrequencyOptions
from cohortfit_builtin.selectors.random_effects import stacked, summary

MAX_GROUPS = 50


class BetweenGroupsOptions(FrequencyOptions):
    takes_groups: ClassVar[bool] = True


def between_groups(evidence: xr.DataArray, options: BetweenGroupsOptions) -> xr.Dataset:
    """One set of frequencies for everybody against one for each group, at even prior odds."""
    families, values = Families.of(evidence, options.families), evidence.values
    labels = evidence["group_of"].values
    names = _group_names(labels)
    together = infer(values, families, options)
    apart = [infer(values[labels == name], families, options, name) for name in names]
    attribution, predictive = np.empty(values.shape), np.empty(len(values))
    for name, posterior in zip(names, apart, strict=True):
        rows = labels == name
        attribution[rows], predictive[rows] = (
            posterior.attribution,
            _predictive(values[rows], posterior),
        )
    log_odds = together.log_evidence - sum(each.log_evidence for each in apart)
    log_odds_se = np.linalg.norm([each.log_evidence_se for each in (together, *apart)])
    # The slope of a log marginal likelihood in one log evidence is the attribution.
    inherited = np.linalg.norm((together.attribution - attribution) * standard_errors(evidence))
    without = np.sign(log_odds) * (log_odds - _predictive(values, together) + predictive)
    winner = "same" if log_odds > 0 else "different"
    variables = {
        **_odds(log_odds, float(log_odds_se)),
        **stacked([summary(each, families) for each in apart], "group"),
        "subject_count": described("group", [(labels == n).sum() for n in names], "subjects"),
        "attribution": described(evidence.dims, attribution, "model probability, within its group"),
        **robustness(winner, abs(log_odds), np.hypot(log_odds_se, inherited), without),
    }
    return xr.Dataset(
        variables, families.coords | {"group": names, "group_of": ("subject", labels)}
    )


def _group_names(labels: np.ndarray) -> np.ndarray:
    names = np.unique(labels)
    if not 2 <= len(names) <= MAX_GROUPS:
        raise DataError(
            f"between-groups needs 2 to {MAX_GROUPS} groups, but `by` gives {len(names)}: "
            f"{', '.join(names[:5])}{'...' * (len(names) > 5)}."
        )
    return names[natural_order(names)]


def _predictive(values: np.ndarray, posterior: Posterior) -> np.ndarray:
    """The log probability of each subject's data, given the others'."""
    return special.logsumexp(values, b=posterior.without(), axis=1)


def _odds(log_odds: float, error: float) -> dict[str, xr.Variable]:
    same = special.expit(log_odds)
    return {
        "probability_same": described((), same, "probability that groups share their frequencies"),
        "probability_same_se": described((), same * (1 - same) * error, "its Monte Carlo error"),
        "log_bayes_factor": described((), log_odds, "for same over different", scale="log"),
        "log_bayes_factor_se": described((), error, "its Monte Carlo error"),
        "strength": described((), np.array(strength(log_odds), object), "Kass and Raftery's label"),
    }


BETWEEN_GROUPS = Selector(
    name="between-groups",
    description="Do groups of subjects differ in their model frequencies?",
    citation="Rigoux et al. 2014, NeuroImage 84:971",
    run=between_groups,
    options=BetweenGroupsOptions,
)

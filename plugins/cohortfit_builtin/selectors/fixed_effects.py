"""Fixed effects: every subject uses the same model."""

from typing import ClassVar

import numpy as np
import xarray as xr
from scipy import special

from cohortfit.authoring import DataError, Selector
from cohortfit.selection import (
    Families,
    described,
    robustness,
    standard_errors,
    strength,
    totals_without,
)
from cohortfit_builtin.selectors.options import FamilyOptions


class FixedEffectsOptions(FamilyOptions):
    pools_subjects: ClassVar[bool] = True


def fixed_effects(evidence: xr.DataArray, options: FixedEffectsOptions) -> xr.Dataset:
    """Sum log evidence over subjects. A family's evidence is the mean of its models'."""
    families = Families.of(evidence, options.families)
    totals = evidence.values.sum(0)
    if np.isinf(totals).all():
        raise DataError("Each model has evidence -inf for some subject, so none fits all. Use rfx.")
    scores = _family_scores(totals, families)
    best, rival = np.argsort(-scores, kind="stable")[:2]
    gaps, errors = scores - scores[best], _gap_errors(evidence, scores, families)
    without = _family_scores(totals_without(evidence), families)
    leads = without[:, best] - np.delete(without, best, 1).max(1)
    dim, chances = families.dim, special.softmax(totals + np.log(families.share))
    variables = {
        "probability": described(dim, special.softmax(scores), "posterior probability"),
        "log_bayes_factor": described(
            dim, gaps, "log Bayes factor against the best", scale="log", better="higher"
        ),
        "log_bayes_factor_se": described(dim, errors, "its Monte Carlo error"),
        "strength": described(
            dim,
            np.where(np.arange(len(gaps)) == best, "", strength(gaps)),
            "Kass and Raftery's label for the best's lead",
        ),
        "attribution": described(
            evidence.dims, np.tile(chances, (len(leads), 1)), "probability of using the model"
        ),
        **robustness(families.names[best], -gaps[rival], errors[rival], leads),
    }
    return xr.Dataset(variables, families.coords)


def _family_scores(totals: np.ndarray, families: Families) -> np.ndarray:
    weighted = totals + np.log(families.share)
    members = [families.index == family for family in range(len(families.names))]
    return np.stack([np.logaddexp.reduce(weighted[..., each], -1) for each in members], -1)


def _gap_errors(evidence: xr.DataArray, scores: np.ndarray, families: Families) -> np.ndarray:
    """The error of each score's gap to the best. A model counts by its weight in its family."""
    own = np.maximum(scores[families.index], -1e300)
    weights = np.exp(evidence.values.sum(0) + np.log(families.share) - own)
    variances = families.total(weights**2 * (standard_errors(evidence) ** 2).sum(0))
    best = scores.argmax()
    return np.sqrt(variances + variances[best]) * (np.arange(len(scores)) != best)


FFX = Selector(
    name="ffx",
    description="Fixed effects: which one model do all subjects use?",
    citation="Kass and Raftery 1995, JASA 90:773; Penny et al. 2010, PLoS Comput Biol 6:e1000709",
    run=fixed_effects,
    options=FixedEffectsOptions,
)

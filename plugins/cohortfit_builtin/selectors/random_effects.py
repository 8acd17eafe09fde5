"""Random effects: subjects differ in the model that they use."""

from collections.abc import Callable
from functools import partial

import numpy as np
import xarray as xr
from scipy import special

from cohortfit.authoring import Selector
from cohortfit.selection import Families, described, robustness, standard_errors
from cohortfit_builtin.selectors.frequencies import Posterior, infer
from cohortfit_builtin.selectors.options import FrequencyOptions


def random_effects(evidence: xr.DataArray, options: FrequencyOptions) -> xr.Dataset:
    """The posterior over model frequencies, and the risk that they are all equal."""
    families = Families.of(evidence, options.families)
    posterior = infer(evidence.values, families, options)
    errors = standard_errors(evidence)
    variables = {
        **summary(posterior, families),
        "attribution": described(
            evidence.dims, posterior.attribution, "probability of using the model"
        ),
        **checks(posterior, families, partial(np.multiply, errors) if errors.any() else None),
    }
    if families.dim == "family":
        variables["model_frequency"] = described("model", posterior.frequency, "expected frequency")
    return xr.Dataset(variables, families.coords)


def summary(posterior: Posterior, families: Families) -> dict[str, xr.Variable]:
    """Frequencies and exceedance, protected against chance as by Rigoux et al. 2014."""
    dim, even = families.dim, 1 / len(families.names)
    risk = special.expit(posterior.log_null - posterior.log_evidence)
    risk_se = risk * (1 - risk) * posterior.log_evidence_se
    protected = (1 - risk) * posterior.exceedance + risk * even
    protected_se = np.hypot(
        (1 - risk) * posterior.exceedance_se, risk_se * (posterior.exceedance - even)
    )
    estimates = {
        "frequency": (
            dim,
            families.total(posterior.frequency),
            posterior.frequency_se + np.zeros_like(protected),
            "expected frequency",
        ),
        "exceedance": (
            dim,
            posterior.exceedance,
            posterior.exceedance_se + np.zeros_like(protected),
            "probability of being the most frequent",
        ),
        "protected_exceedance": (dim, protected, protected_se, "exceedance, allowing for chance"),
        "omnibus_risk": ((), risk, risk_se, "probability that all frequencies are equal"),
        "log_marginal_likelihood": (
            (),
            posterior.log_evidence,
            posterior.log_evidence_se,
            "log evidence for random effects; higher is better",
        ),
    }
    variables = {}
    for name, (dims, value, error, text) in estimates.items():
        variables[name] = described(dims, value, text)
        variables[f"{name}_se"] = described(dims, error, "its Monte Carlo error")
    return variables


def stacked(parts: list[dict[str, xr.Variable]], dim: str) -> dict[str, xr.Variable]:
    """Like-named variables, joined along a new first dimension."""
    return {name: xr.Variable.concat([part[name] for part in parts], dim) for name in parts[0]}


def checks(
    posterior: Posterior, families: Families, inherited: Callable[[np.ndarray], np.ndarray] | None
) -> dict[str, xr.Variable]:
    """The most frequent family, and whether its lead is robust.

    `inherited` turns the lead's slopes into the error that each log evidence passes on to it.
    """
    frequency = families.total(posterior.frequency)
    best, rival = np.argsort(-frequency, kind="stable")[:2]
    error = (posterior.frequency_se + np.zeros_like(frequency))[[best, rival]].sum()
    if inherited:
        contrast = 1.0 * (families.index == best) - (families.index == rival)
        error = np.hypot(error, np.linalg.norm(inherited(posterior.slopes(contrast))))
    without = families.total(posterior.without())
    leads = without[:, best] - np.delete(without, best, 1).max(1)
    return robustness(families.names[best], frequency[best] - frequency[rival], error, leads)


RFX = Selector(
    name="rfx",
    description="Random effects: how frequent is each model among subjects?",
    citation="Stephan et al. 2009, NeuroImage 46:1004; Rigoux et al. 2014, NeuroImage 84:971",
    run=random_effects,
    options=FrequencyOptions,
)

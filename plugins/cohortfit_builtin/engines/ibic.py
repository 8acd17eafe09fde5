"""Evidence and estimates under a group prior that is given, not fitted."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from pydantic import Field, PositiveFloat, field_validator

from cohortfit.authoring import Engine, Error, Fit, Options
from cohortfit.inference import Problem, coefficient_intervals, find_modes
from cohortfit.inference.design import Coded, design_for
from cohortfit.inference.group import Group
from cohortfit.inference.marginal import Iterate, leave_one_out, noise_floor
from cohortfit.inference.modes import proposal_for
from cohortfit.inference.spreads import Spreads
from cohortfit.inference.toolkit import cohort_digest, fingerprints
from cohortfit_builtin.engines.common import EvidenceOptions, feasible, sample_evidence


class StatedPrior(Options):
    """A group prior on the unconstrained scale, by parameter."""

    mean: dict[str, float]
    sd: dict[str, PositiveFloat]
    correlation: list[list[float]] | None = None
    """In the order of `sd`."""
    effects: dict[str, dict[str, float]] = Field(default_factory=dict)
    """The coefficients of each predictor's terms."""
    sd_effects: dict[str, dict[str, float]] = Field(default_factory=dict)
    """The same for each log sd, with the intercept among them."""
    formulas: dict[str, str] = Field(default_factory=dict)
    """Each parameter's predictors. By default, those given to `fit`."""
    coding: dict[str, list[str | int | float]] = Field(default_factory=dict)
    """For `formulas`: each factor's levels, or its centre and scale."""
    definition: str | None = None
    """The digest of the model to which it was fitted."""
    parameter_count: int | None = None
    """The k of iBIC. By default, a mean and an sd for each parameter."""
    fitted_to: str | None = None
    """A digest of the trials to which it was fitted. On any others, k is 0."""

    @classmethod
    def of(cls, fit: Fit) -> "StatedPrior":
        if not fit.is_hierarchical:
            raise Error(f"A fit by {fit.engine!r} has no group prior to score under.")
        group = fit.group
        terms = _by_term(group["coefficient"])
        sd, coded = group["sd"].values, Coded.of(group["coefficient"])
        return cls(
            mean=terms.pop("Intercept"),
            effects=terms,
            sd_effects=_by_term(group["sd_coefficient"]) if "sd_coefficient" in group else {},
            formulas=coded,
            coding=coded.coding,
            sd=group["sd"].to_series().to_dict(),
            correlation=(group["covariance"].values / np.outer(sd, sd)).tolist(),
            definition=fit.definition_now,
            parameter_count=int(group["parameter_count"]),
            fitted_to=fit.trials_digest,
        )


def _by_term(coefficients: xr.DataArray) -> dict[str, dict[str, float]]:
    return coefficients.to_series().unstack().to_dict("index")


class IbicOptions(EvidenceOptions):
    prior: StatedPrior | None = None
    """A hierarchical fit, its store, or means and sds. By default, the model's declared priors."""

    @field_validator("prior", mode="before")
    @classmethod
    def _from_fit(cls, given: Any) -> Any:
        is_fit = isinstance(given, str | Path | xr.DataTree | Fit)
        return StatedPrior.of(Fit.of(given)) if is_fit else given

    @property
    def predictors(self) -> Coded | None:
        """The prior's own, with the levels and centres of the cohort that it was fitted to."""
        prior = self.prior
        return Coded(prior.formulas, prior.coding) if prior and prior.formulas else None


def stated_group(problem: Problem, stated: StatedPrior) -> Group:
    names, design = problem.names, problem.design
    if stated.definition not in (None, problem.likelihood.blueprint.spec().definition):
        raise Error("That group prior was fitted to a model with another definition.")
    if not set(stated.mean) == set(stated.sd) == set(names):
        raise Error(f"The prior needs a mean and an sd for exactly these: {', '.join(names)}.")
    terms = {"Intercept": stated.mean, **stated.effects}
    if set(terms) != set(design.terms) or not set(stated.sd_effects) <= set(terms):
        raise Error(
            f"The prior has the terms {list(terms | stated.sd_effects)}, but the predictors "
            f"give {list(design.terms)}."
        )
    order, sd = [list(stated.sd).index(name) for name in names], [stated.sd[name] for name in names]
    try:
        correlation = np.array(stated.correlation or np.eye(len(names)))[np.ix_(order, order)]
        root = np.linalg.cholesky(correlation * np.outer(sd, sd))
    except (ValueError, IndexError):
        raise Error("The prior's correlation is not a positive definite matrix.") from None
    coefficients, stretches = (
        np.array([[table.get(term, {}).get(name, 0.0) for name in names] for term in design.terms])
        for table in (terms, stated.sd_effects)
    )
    fitted = (stretches != 0) & (np.arange(len(stretches)) > 0)[:, None]
    spreads = Spreads(design.matrix, fitted, stretches) if stretches.any() else None
    return Group(design, correlation != 0, coefficients, root, spreads=spreads)


def in_terms_of(problem: Problem, coded: Coded | None) -> Problem:
    """The problem with the prior's design in place of this cohort's own."""
    if coded is None or not set(coded) <= set(problem.names):  # `stated_group` refuses the latter
        return problem
    if problem.design.predictors not in ({}, coded):
        raise Error(f"That prior has the predictors {coded}. Give those, or none.")
    design = design_for(problem.likelihood.cohort, problem.names, coded)
    return replace(problem, design=replace(design, matrix=design.matrix[problem.subjects]))


def run(problem: Problem, options: IbicOptions) -> dict[str, xr.Dataset]:
    stated, alone = options.prior, np.eye(len(problem.names), dtype=bool)
    problem = in_terms_of(problem, options.predictors)
    fitted_here = stated is not None and stated.fitted_to in (
        None,
        cohort_digest(fingerprints(problem.likelihood)),
    )

    def group_for(problem: Problem) -> Group:
        if stated is None:
            return Group.starting_at(problem.declared_prior, problem.design, alone)
        return stated_group(problem, stated)

    problem, modes = feasible(problem, find_modes(problem, group_for(problem).prior))
    group = group_for(problem)
    evidence = sample_evidence(problem, proposal_for(problem, modes), group.prior, options)
    count, change = 0, np.zeros(len(problem))
    if stated and fitted_here:
        count = group.count if stated.parameter_count is None else stated.parameter_count
    if count and len(problem) > len(problem.design.terms) + 1:
        curvature, floor = (
            Iterate.of(group, evidence.draws).curvature,
            noise_floor(evidence.draws),
        )
        change = leave_one_out(evidence.draws, group, curvature, floor)
    unknown = np.full(group.coefficients.shape, np.nan)
    intervals = coefficient_intervals(problem, group.coefficients, unknown, np.inf)
    return {
        "subjects": evidence.subjects(loo_change=change),
        "group": evidence.group(group, count, True, **intervals),
    }


ENGINE = Engine(
    name="ibic",
    description="Integrated likelihoods and iBIC under a given group prior",
    citation="Huys et al. 2011, PLoS Comput Biol 7:e1002028",
    run=run,
    options=IbicOptions,
    hierarchical=True,
    takes_noise=True,
)

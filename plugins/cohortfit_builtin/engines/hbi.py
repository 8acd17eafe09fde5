"""Several models at once, each one's group prior fitted to the subjects who use that model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr
from pydantic import Field
from scipy import special

from cohortfit.authoring import DataError, Engine
from cohortfit.inference import Problem
from cohortfit.inference.group import Curvature
from cohortfit.inference.marginal import (
    Iterate,
    leave_one_out,
    noise_floor,
    refitted_proposal,
)
from cohortfit.inference.mixture import Component, Mixture, fit_mixture
from cohortfit.inference.penalty import Anchor
from cohortfit.inference.uncertainty import Information
from cohortfit_builtin.engines import em
from cohortfit_builtin.engines.common import GroupOptions, sample_evidence

# These suppose that nobody uses another model, so they come from the fit to everybody.
OF_EVERYBODY = "ibic", "ilap", "attentive_", "careless_"


class HbiOptions(GroupOptions):
    draws: int = Field(2048, ge=512, le=65_536)
    """The draws a subject on which each model's prior is fitted."""
    iterations: int = Field(200, ge=1)
    """The most rounds of assigning subjects and refitting priors."""


def separate_fit(whole: Problem, options: HbiOptions) -> Component:
    """Where a model starts: its fit to everybody."""
    search, (found, draws) = em.steady_fit(whole, options, options.draws)
    problem = search.problem
    if lost := sorted(set(whole.ids) - set(problem.ids)):
        raise DataError(
            f"Model {whole.likelihood.blueprint.model.name!r} gives NaN or zero likelihood for "
            f"subject {lost[0]!r}. A joint fit needs every subject's evidence under every model."
        )
    declared = problem.declared_prior
    anchor = Anchor(1.0, declared.sd[0], declared.mean[0])
    iterate, draws = replace(search, barrier=anchor).reweighted(found, draws)
    return Component(draws, iterate, anchor, iterate.effective)


def results(
    component: Component, weights: np.ndarray, converged: bool, options: HbiOptions
) -> dict[str, xr.Dataset]:
    """One model's fit. Each subject's estimates suppose that the subject uses this model."""
    problem, group = component.draws.problem, component.iterate.group
    proposal = refitted_proposal(component.draws, group.prior, problem.rng("final"))
    evidence = sample_evidence(problem, proposal, group.prior, options, options.draws)
    score, own = Iterate.of(group, evidence.draws).curvature
    # Not knowing who uses the model costs information too (Louis 1982).
    doubt = (weights * (1 - weights))[:, None, None] * score[:, :, None] * score[:, None]
    known = weights[:, None, None] * own + component.barrier.at(group)[2] / len(weights)
    floor = noise_floor(evidence.draws) * weights.mean()
    curvature = Curvature(weights[:, None] * score, known)
    change = leave_one_out(evidence.draws, group, curvature, floor)
    information = Information(group, (known - doubt).sum(axis=0), floor)
    responsibility = ("subject", weights, {"long_name": "the subject's weight in the group prior"})
    fitted = evidence.fitted_group(group, information, converged)
    if weights.sum() < 1:  # nobody uses the model, and its prior is little but the declared one
        fitted["status"][:] = "uninformed"
    subjects = evidence.subjects(loo_change=change).assign(responsibility=responsibility)
    whole = run(problem, options)
    return {
        "subjects": subjects.assign(careless_probability=whole["subjects"]["careless_probability"]),
        "group": fitted.assign(
            {n: v.variable for n, v in whole["group"].items() if str(n).startswith(OF_EVERYBODY)}
        ),
    }


def run_jointly(problems: Sequence[Problem], options: HbiOptions) -> list[dict[str, xr.Dataset]]:
    components = [separate_fit(problem, options) for problem in problems]
    costs = np.array([each.iterate.group.count / 2 for each in components])
    log_evidence = np.array([each.iterate.log_evidence for each in components])
    first = special.softmax(log_evidence - costs[:, None] / len(problems[0]), axis=0)
    mixture = fit_mixture(
        Mixture(components, first), problems[0].rng("mixture"), options.iterations, costs
    )
    pairs = zip(mixture.components, mixture.weights, strict=True)
    return [results(each, weights, mixture.converged, options) for each, weights in pairs]


def run(problem: Problem, options: HbiOptions) -> dict[str, xr.Dataset]:
    """Everybody uses the only model, which is what `em` supposes."""
    return em.run(problem, em.EmOptions(**options.model_dump(exclude={"iterations"})))


ENGINE = Engine(
    name="hbi",
    description="Several models at once, each fitted to the subjects who use it",
    citation="Piray et al. 2019, PLoS Comput Biol 15:e1007043, with sampled evidence for Laplace",
    run=run,
    run_jointly=run_jointly,
    options=HbiOptions,
    hierarchical=True,
)

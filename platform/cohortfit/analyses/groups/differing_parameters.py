"""Which parameters differ between groups? The evidence for every subset of them."""

import json
from dataclasses import replace
from functools import partial
from itertools import compress, product
from typing import Annotated, Literal, NamedTuple

import numpy as np
import xarray as xr
from pydantic import Field
from scipy import special

from cohortfit._base.errors import DataError, Error
from cohortfit._base.parallel import one_blas_thread, run_jobs
from cohortfit._base.results import described
from cohortfit.analyses.arguments import By, Exclude, Names, SubjectTable
from cohortfit.analyses.declaration import analysis
from cohortfit.analyses.groups.shifts import EFFECT_SCALE, Baseline, Uneven, contrasts
from cohortfit.analyses.groups.subjects import (
    DRAWS,
    CohortModel,
    Labels,
    Source,
    Subjects,
    axis,
    chosen,
    labelled,
)
from cohortfit.analyses.signature import Usage
from cohortfit.display.sections import Section, counts, estimate, remarks, table
from cohortfit.inference.design import Design
from cohortfit.inference.draws import draw
from cohortfit.inference.estimates import LOG
from cohortfit.inference.gaussian import Z_95
from cohortfit.inference.group import Group
from cohortfit.inference.marginal import noise_floor, refitted_proposal, sample_and_maximise
from cohortfit.inference.mixture import ENOUGH_DRAWS

MOST_PARAMETERS = 12


SHOWN, LIKELY, FEW_DRAWS = 8, 0.9, 50


def _baseline(
    kept: Subjects, coded: np.ndarray, tested: np.ndarray, variances: bool, effect_scale: float
) -> Baseline:
    """One set of draws serves every subset, so that their Monte Carlo errors all but cancel."""
    iterate, draws, barrier = kept.sampled()
    shared, problem, rng = iterate.group, draws.problem, draws.problem.rng("subsets")
    if variances and len(shared.basis) > len(shared.root):
        raise Error("Separate variances need a fit with `covariance='diagonal'`.")
    design = _apart_from(shared.design, coded)
    if design.terms != shared.design.terms:
        blank = replace(shared, design=design, coefficients=np.zeros(design.active.shape))
        shared = blank.refitted(draws.posterior(shared.prior))
        proposal = refitted_proposal(draws, shared.prior, rng)
        iterate, draws = sample_and_maximise(problem, shared, proposal, barrier, DRAWS, rng)
    baseline = Baseline(draws, iterate.group, barrier, effect_scale)
    if _weigh(baseline, coded, variances, tested).effective < ENOUGH_DRAWS:
        prior = iterate.group.prior
        more = draw(problem, refitted_proposal(draws, prior, rng), prior, 4 * DRAWS, rng)
        return replace(baseline, draws=more)
    return baseline


def _apart_from(design: Design, coded: np.ndarray) -> Design:
    """Without the terms that only say which group a subject is in."""
    groups = np.column_stack([np.ones(len(coded)), coded])
    rest = design.matrix - groups @ np.linalg.lstsq(groups, design.matrix)[0]
    other = np.abs(rest).max(axis=0) > 1e-9 * np.abs(design.matrix).max(axis=0)
    if other.any() and np.linalg.matrix_rank(rest[:, other], rtol=1e-9) < other.sum():
        raise DataError(f"The groups are collinear with the predictors {design.terms[1:]}.")
    other[0] = True
    terms = tuple(compress(design.terms, other))
    return Design(terms, design.matrix[:, other], design.active[other])


class Weighed(NamedTuple):
    log_evidence: float  # up to a constant that all subsets share
    effective: float
    group: Group
    covariance: np.ndarray


def _weigh(baseline: Baseline, coded: np.ndarray, variances: bool, subset: np.ndarray) -> Weighed:
    """Subjects' parameters are integrated by sampling, and the group's by Laplace's method."""
    iterate, penalty = baseline.fit(coded, subset, variances)
    floor = noise_floor(baseline.draws)
    covariance = iterate.group.inverse(iterate.slope(penalty)[1], floor)
    log_evidence = iterate.log_target(penalty) + np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    effective = np.exp(np.log(iterate.effective).mean(dtype=float))
    return Weighed(log_evidence, effective, iterate.group, covariance)


def _posterior(
    differs: np.ndarray, log_evidence: np.ndarray, subset_prior: str
) -> dict[str, xr.Variable]:
    """Equal weight for each size keeps false inclusions from growing with the number tested
    (Scott and Berger 2010). Under either prior, each parameter starts at even odds."""
    rivals = special.binom(differs.shape[1], differs.sum(axis=1))
    prior = 1 / rivals if subset_prior == "size" else np.ones(len(differs))
    probability = special.softmax(log_evidence + np.log(prior))
    some = special.logsumexp(log_evidence[1:], b=prior[1:] / prior[1:].sum())
    same = special.expit(log_evidence[0] - some)
    return {
        "differs": described(("subset", "parameter"), differs, "whether it is in the subset"),
        "log_bayes_factor": described(
            "subset", log_evidence - log_evidence[0], "evidence against no difference", **LOG
        ),
        "probability": described("subset", probability, "probability that just these differ"),
        "inclusion_probability": described(
            "parameter", probability @ differs, "probability that the parameter differs"
        ),
        "probability_same": described((), same, "that none differs, from even odds against any"),
    }


def _differences(full: Weighed, labels: Labels, tested: np.ndarray) -> dict[str, xr.Variable]:
    """Of each group from the first, supposing that every tested parameter differs."""
    group, grid = full.group, ("group", "parameter")
    weights = contrasts(len(labels.names))
    weights, last = weights - weights[0], np.s_[-weights.shape[1] :, tested]
    own = np.arange(group.coefficient_count)[-group.coefficients[last].size :]
    covariance = full.covariance[np.ix_(own, own)].reshape(group.coefficients[last].shape * 2)
    reach = Z_95 * np.sqrt(np.einsum("ga,apbp,gb->gp", weights, covariance, weights))
    difference = weights @ group.coefficients[last]
    variables = {
        "subject_count": described("group", labels.sizes, "subjects in the group"),
        "difference": described(grid, difference, "from the first group; unconstrained scale"),
        "difference_lower": described(grid, difference - reach, "lower limit of its 95% interval"),
        "difference_upper": described(grid, difference + reach, "upper limit of its 95% interval"),
    }
    if isinstance(group, Uneven):
        ratio = np.exp(weights @ group.stretches[last])
        variables["sd_ratio"] = described(grid, ratio, "the group's sd over the first group's")
    return variables


def sections(result: xr.Dataset) -> list[Section]:
    headers = {"inclusion_probability": "P(differs)"} | estimate("difference", "difference")
    headers |= {"sd_ratio": "sd ratio"} if "sd_ratio" in result else {}
    first = result["group"].values[0]
    others = " and ".join(result["group"].values[1:])
    notes = [
        f"Differences are {others} less {first}, on the unconstrained scale, if all differ.",
        f"Subjects in {counts(result, 'subject_count')}.",
    ]
    if adjusted := json.loads(result.attrs["adjusted_for"]):
        notes.append(f"Adjusted for {', '.join(adjusted)}.")
    warnings = []
    if result["effective_draws"] < FEW_DRAWS:
        warnings.append("The groups lie so far apart that the Bayes factors are rough.")
    best = result.isel(subset=np.argsort(-result["probability"].values, kind="stable")[:SHOWN])
    ranking = {"probability": "probability", "log_bayes_factor": "log Bayes factor against none"}
    return [
        Section(
            f"Which parameters of {result.attrs['model']} differ by {result.attrs['by']}?",
            table(result.isel(group=slice(1, None)), headers, "group", "parameter"),
            _verdicts(result),
            warnings,
            notes + remarks(result),
        ),
        Section(
            f"The most probable of {result.sizes['subset']} subsets", table(best, ranking, "subset")
        ),
    ]


def _verdicts(result: xr.Dataset) -> list[str]:
    same = float(result["probability_same"])
    found = [f"From even odds, the probability that no parameter differs is {same:.3g}."]
    if len(names := result["parameter"].values[result["inclusion_probability"].values > LIKELY]):
        found.append(f"Differing with a probability over {LIKELY}: {', '.join(names)}.")
    elif same < 1 - LIKELY:
        found.append("The groups differ, but no one parameter carries the difference.")
    return found


@analysis(
    purpose="Groups and sessions",
    summary=sections,
    methods="Shared and separate group priors were compared over every subset of the parameters.",
)
def differing_parameters(
    source: Source,
    model: CohortModel = None,
    *,
    by: By = "group",
    parameters: Annotated[Names | None, Usage(flag="parameter")] = None,
    subjects: SubjectTable = None,
    exclude: Exclude = (),
    variances: bool = False,
    effect_scale: Annotated[float, Field(gt=0)] = EFFECT_SCALE,
    subset_prior: Literal["uniform", "size"] = "uniform",
    seed: int = 0,
    threads: int | None = None,
) -> xr.Dataset:
    """Find which parameters differ between groups, over all their subsets.

    A fit's other predictors are adjusted for.

    Parameters
    ----------
    parameters
        Those that may differ, 12 at most. By default, all.
    variances
        Whether a parameter that differs has its own sd in each group, as well as its own mean.
    effect_scale
        The prior sd of a difference between two groups, in sds of the whole cohort.
    subset_prior
        What is equally likely beforehand: each subset ("uniform"), or each number of differing
        parameters ("size").

    Returns
    -------
    xarray.Dataset
        Each subset's `probability`, each parameter's `inclusion_probability`, and the
        `difference` of each group from the first.
    """
    whole = Subjects.of(source, model, seed, threads)
    kept, labels = labelled(whole, by, subjects, exclude, least=2)
    names = kept.pose().names
    tested = np.isin(names, chosen(parameters, names))
    if tested.sum() > MOST_PARAMETERS:
        raise Error(
            f"{tested.sum()} parameters have too many subsets. Name at most {MOST_PARAMETERS}."
        )
    differs = np.array(sorted(product([False, True], repeat=tested.sum()), key=sum))
    subsets = differs @ np.eye(len(names), dtype=bool)[tested]
    coded = contrasts(len(labels.names))[labels.codes]
    with one_blas_thread():
        baseline = _baseline(kept, coded, tested, variances, effect_scale)
        work = partial(_weigh, baseline, coded, variances)
        weighed = run_jobs(work, subsets, "Subsets", threads=threads)
    variables = _posterior(differs, np.array([each.log_evidence for each in weighed]), subset_prior)
    variables |= _differences(weighed[-1], labels, tested)
    variables["effective_draws"] = described(
        (), min(each.effective for each in weighed), "typical subject's, under the worst subset"
    )
    coords = {
        "subset": axis(" + ".join(compress(names, each)) or "(none)" for each in subsets),
        "parameter": axis(compress(names, tested)),
        "group": axis(labels.names),
    }
    recorded = labels.recorded | {"adjusted_for": baseline.shared.design.terms[1:]}
    return xr.Dataset(variables, coords, kept.provenance("differing_parameters", **recorded))

"""The draws as a fit's datasets."""

from dataclasses import replace

import numpy as np
import xarray as xr

from cohortfit.inference import Diagnostics, Gaussians, Problem, described, uncertainty
from cohortfit.inference.diagnostics import split_r_hat
from cohortfit.inference.group import Group
from cohortfit.inference.regression import Regression, level_sds
from cohortfit_builtin.engines.mcmc.hierarchy import Hierarchy
from cohortfit_builtin.engines.mcmc.sampling import Sample

DRAWS, GRID = ("chain", "draw"), ("term", "parameter")
LIMITS = {"lower": 0.025, "upper": 0.975}
MEASURES = {
    "r_hat": "rank-normalised split R-hat",
    "ess_bulk": "bulk effective draws",
    "ess_tail": "tail effective draws",
}
UNMIXED = 1.05  # the R-hat at which a subject is flagged


def posterior_dataset(problem: Problem, hierarchy: Hierarchy, sample: Sample) -> xr.Dataset:
    coefficients, sd, correlation = hierarchy.describe(sample.vectors)
    names = np.array(problem.names, object)
    variables = {
        "coefficient": described(
            (*DRAWS, *GRID), coefficients, "group mean or effect, on the unconstrained scale"
        ),
        "sd": described(
            (*DRAWS, "parameter"), sd, "sd between subjects, on the unconstrained scale"
        ),
    }
    coords = dict(zip(DRAWS, map(np.arange, sd.shape), strict=False))
    coords |= {"term": np.array(problem.design.terms, object), "parameter": names}
    if len(hierarchy.rows):
        pairs = correlation[..., hierarchy.rows, hierarchy.columns]
        variables["correlation"] = described((*DRAWS, "pair"), pairs, "correlation across subjects")
        coords["pair"] = names[hierarchy.columns] + " & " + names[hierarchy.rows]
    if len(hierarchy.spread_terms):
        effects = hierarchy.sd_coefficients(sample.vectors)
        variables["sd_coefficient"] = described((*DRAWS, *GRID), effects, "effect on log sd")
    return xr.Dataset(variables, coords, {"warmup_draws": sample.warmup})


def subject_posterior(problem: Problem, sample: Sample) -> xr.Dataset:
    points = sample.points.swapaxes(2, 3)
    coords = {
        "chain": np.arange(len(points)),
        "draw": sample.stride * np.arange(points.shape[1]),
        "subject": problem.ids,
        "parameter": np.array(problem.names, object),
    }
    draws = described(tuple(coords), points, "subjects' parameters, on the unconstrained scale")
    return xr.Dataset({"unconstrained": draws}, coords)


def mean_group(group: Group, hierarchy: Hierarchy, sample: Sample) -> Group:
    """The prior with the posterior mean of each coefficient, sd and correlation."""
    coefficients, sd, correlation = (
        x.mean(axis=(0, 1)) for x in hierarchy.describe(sample.vectors)
    )
    root = sd[:, None] * np.linalg.cholesky(correlation)
    spreads = group.spreads
    if spreads:
        effects = hierarchy.sd_coefficients(sample.vectors.mean(axis=(0, 1)))
        spreads = replace(spreads, coefficients=effects * spreads.active)
    return replace(group, coefficients=coefficients, root=root, spreads=spreads)


def subject_summaries(
    problem: Problem, sample: Sample
) -> tuple[Gaussians, list[np.ndarray], np.ndarray]:
    """Each subject's posterior moments, 95% limits and R-hat (subject, parameter)."""

    def work(piece: slice) -> tuple[np.ndarray, ...]:
        draws = sample.points[..., piece].astype(float)
        flat = draws.reshape(-1, *draws.shape[2:]).T
        mean = flat.mean(axis=2)
        spread = flat - mean[..., None]
        limits = np.quantile(flat, list(LIMITS.values()), axis=2)
        return mean, spread @ spread.mT / flat.shape[2], *limits, split_r_hat(draws).T

    mean, covariance, lower, upper, r_hat = problem.joined_pieces(work, len(problem), 16)
    covariance += 1e-12 * np.eye(mean.shape[1])  # a stuck subject's draws have none
    return Gaussians.of(mean, covariance), [lower, upper], r_hat


def intervals(problem: Problem, group: Group, posterior: xr.Dataset) -> dict[str, xr.Variable]:
    """What `em` says of its coefficients, with each interval as quantiles of the draws."""
    design, natural = problem.design, problem.likelihood.natural
    draws = np.vstack(list(posterior["coefficient"].values))
    covariance = np.atleast_2d(np.cov(draws[:, design.active].T))
    groups = design.groups(problem.likelihood.cohort, problem.subjects)
    regression = Regression(design, draws.mean(axis=0), covariance, np.array(np.inf))
    variables = regression.variables(natural, groups)
    masks = np.ones(len(problem), bool), *groups.values()
    rows = np.array([design.matrix[mask].mean(axis=0) for mask in masks])
    for end, level in LIMITS.items():
        means = natural(np.quantile(rows @ draws, level, axis=0))
        limit = np.where(design.active, np.quantile(draws, level, axis=0), np.nan)
        for name, values in ("coefficient", limit), ("mean", means[0]), ("level_mean", means[1:]):
            if len(values):
                variables[f"{name}_{end}"].values = values
        variables[f"sd_{end}"] = described(
            "parameter",
            np.quantile(posterior["sd"].values, level, (0, 1)),
            f"{end} limit of the 95% interval of `sd`",
        )
    if "sd_coefficient" in posterior and groups:
        sd = posterior["sd"].values[:, :, None] * np.exp(
            rows[1:] @ posterior["sd_coefficient"].values
        )
        variables |= level_sds(sd.mean(axis=(0, 1)), *np.quantile(sd, [*LIMITS.values()], (0, 1)))
    if "correlation" in posterior:
        (j, k), ends = group.pairs, np.full((2, *group.root.shape), np.nan)
        quantiles = np.quantile(posterior["correlation"].values, [*LIMITS.values()], (0, 1))
        ends[:, j, k] = ends[:, k, j] = quantiles
        variables |= uncertainty.correlations(group.standard.covariance, *ends)
    return variables


def diagnostics(found: Diagnostics, hierarchy: Hierarchy) -> dict[str, xr.Variable]:
    """Each measure for every coefficient and sd, and the worst over those and any correlations."""
    size, fitted, variables = len(hierarchy.sd_scale), len(hierarchy.terms), {}
    for name, values in found._asdict().items():
        grid, says = np.full((len(hierarchy.design), size), np.nan), MEASURES[name]
        grid[hierarchy.terms, hierarchy.targets] = values[:fitted]
        worst = values.max() if name == "r_hat" else values.min()
        variables[name] = described((), worst, f"{says} of the worst group quantity")
        variables[f"coefficient_{name}"] = described(GRID, grid, says)
        variables[f"sd_{name}"] = described("parameter", values[hierarchy.sds], says)
    return variables


def hyperpriors(hierarchy: Hierarchy) -> dict[str, xr.Variable]:
    mean, sd = np.full((2, len(hierarchy.design), len(hierarchy.sd_scale)), np.nan)
    where = hierarchy.terms, hierarchy.targets
    mean[where], sd[where] = hierarchy.centre, hierarchy.spread
    sd *= np.diag(hierarchy.restore)[:, None]
    says = "of the coefficient's Gaussian hyperprior; the intercept's holds at average predictors"
    return {
        "hyperprior_mean": described(GRID, mean, f"mean {says}"),
        "hyperprior_sd": described(GRID, sd, f"sd {says}"),
        "hyperprior_sd_scale": described(
            "parameter", hierarchy.sd_scale, "scale of the half-normal hyperprior on `sd`"
        ),
    }


def status(problem: Problem, group: Group, hierarchy: Hierarchy, sample: Sample) -> xr.Variable:
    """Whether a mean is as wide as its hyperprior, or an sd's posterior piles up against 0."""
    size, flat = len(hierarchy.sd_scale), np.vstack(list(sample.vectors))
    sd = np.exp(flat[:, hierarchy.sds])
    uninformed = flat[:, :size].std(axis=0) > 0.9 * hierarchy.spread[:size]
    collapsed = np.quantile(sd, 0.025, axis=0) < 0.1 * sd.mean(axis=0)
    return described(
        "parameter",
        uncertainty.status(problem, group, uninformed, collapsed),
        "ok; collapsed, if the sd may well be 0; uninformed, if the hyperprior decides the mean; "
        "boundary, if most subjects are at a bound",
    )

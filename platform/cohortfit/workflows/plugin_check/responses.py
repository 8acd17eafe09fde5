"""Whether a model's probabilities are probabilities, and whether its simulations follow them."""

import numpy as np

from cohortfit._base.location import defined_at
from cohortfit.data.cohort import subject_of_row
from cohortfit.kernel.diagnosis import written_at
from cohortfit.kernel.simulation import unreal
from cohortfit.workflows.plugin_check.bench import Bench
from cohortfit.workflows.plugin_check.densities import MAX_GAP, distributions
from cohortfit.workflows.plugin_check.findings import Finding

MAX_Z = 6.0


def sums_to_one(bench: Bench) -> Finding:
    for index, stage in enumerate(bench.blueprint.task.stages):
        if stage.decision == "choice":
            chances, tolerance = bench.traced(stage.name, "probability"), 1e-8
            decided = bench.traced(stage.name, "log_likelihood") != 0  # repeats can end at once
            if np.isnan(
                bench.traced(stage.name, "value")[np.isnan(chances) & decided[:, None]]
            ).any():
                where = defined_at(bench.blueprint.values[index])
                return Finding("fail", f"A value for {stage.name!r} is NaN.{where}")
            totals = np.where((chances < 0).any(axis=1), np.nan, chances.sum(axis=1))[decided]
        else:
            totals, tolerance = np.array([d.total for d in distributions(bench, index)]), 0.01
        if len(wrong := totals[~(abs(totals - 1) <= tolerance)]):
            fault = "are negative or NaN" if np.isnan(wrong[0]) else f"sum to {wrong[0]:.9g}, not 1"
            where = defined_at(bench.blueprint.links[index].score)
            return Finding("fail", f"The probabilities of {stage.name!r} {fault}.{where}")
    return Finding("pass", "They sum to one.")


def simulation_agrees(bench: Bench) -> Finding:
    stages, played = bench.blueprint.task.stages, bench.played
    whole, subject = played(bench.truth[:, None])[:, 0], subject_of_row(played.cohort)
    totals = sum(
        np.bincount(subject[rows], bench.traced(name, "log_likelihood"), len(whole))
        for name, rows in played.scored.items()
    )
    if not np.isfinite(whole).all():
        where = defined_at(*(f for link in bench.blueprint.links for f in (link.score, link.draw)))
        return Finding("fail", f"The likelihood rules out what the model simulated.{where}")
    noise = MAX_Z * played.error(bench.truth[:, None])[:, 0] if bench.blueprint.noisy else 0
    if not np.allclose(totals, whole, rtol=1e-8, atol=1e-8 + 3 * noise):
        return Finding(
            "fail",
            "The trial-wise log-likelihoods do not sum to the whole. A Latent lasts one trial: "
            f"keep what the next trial reads in a State.{written_at(bench.blueprint)}",
        )
    for index, (stage, link) in enumerate(zip(stages, bench.blueprint.links, strict=True)):
        if stage.observes == "choice":
            agrees = _surprise(bench, stage.name) < MAX_Z
        elif stage.repeats:
            quantiles = bench.traced(stage.name, "quantile")
            agrees = abs((quantiles - 0.5).sum()) <= MAX_Z * np.sqrt(len(quantiles) / 12)
        else:
            agrees = all(each.gap < MAX_GAP for each in distributions(bench, index))
        if not agrees:
            where = defined_at(link.draw, link.survival, link.cumulative, link.score)
            return Finding("fail", f"Simulated {stage.name!r} departs from the likelihood.{where}")
    if lack := unreal(bench.task, played.cohort, {}):
        return Finding("warn", f"It was checked on made-up outcomes, and cannot simulate. {lack}")
    return Finding("pass", "Simulated responses follow the likelihood.")


def _surprise(bench: Bench, response: str) -> float:
    """The largest z-score among the count of each option and of choices of the likeliest one."""
    chances = bench.traced(response, "probability")
    chosen = bench.played.positions[response][bench.played.scored[response]]
    hits = np.column_stack(
        [chosen[:, None] == np.arange(chances.shape[1]), chosen == chances.argmax(axis=1)]
    )
    expected = np.column_stack([chances, chances.max(axis=1)])
    variance = abs(expected * (1 - expected)).sum(axis=0) + 1  # the 1 allows for rare options
    return float(np.max(abs((hits - expected).sum(axis=0)) / np.sqrt(variance)))

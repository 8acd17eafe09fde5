"""Who belongs to which group? Cross-validated classification from choices."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from pydantic import Field
from scipy import special

from cohortfit._base.parallel import one_blas_thread, run_jobs
from cohortfit._base.results import described
from cohortfit.groups.shifts import Baseline, contrasts, maximise_fully
from cohortfit.groups.sources import Labels, Source, Subjects, axis, labelled
from cohortfit.inference import Gaussians
from cohortfit.inference.draws import Draws, draw
from cohortfit.inference.group import Group
from cohortfit.inference.marginal import Barrier, Iterate, refitted_proposal
from cohortfit.inference.proposal import Proposal
from cohortfit.specs.base import Options
from cohortfit.specs.model import Model

BATCH = 100  # labellings in one job
SCORES = {
    "balanced_accuracy": "mean over groups of the share classified rightly",
    "auc": "area under the ROC curve, each group against the rest",
}


class ClassifyOptions(Options):
    folds: int = Field(5, ge=2)
    """At most the size of the smallest group, so that each fold holds every group."""
    permutations: int = Field(199, ge=0, le=100_000)
    """Shuffles of the labels, each classified afresh. With none there are no p-values."""
    draws: int = Field(1024, ge=512, le=65_536)
    """The draws a subject."""


def classify(
    source: Source,
    model: str | Model | None = None,
    *,
    by: Any = "group",
    subjects: Any = None,
    exclude: Iterable[str] = (),
    seed: int = 0,
    threads: int | None = None,
    executor: Any = None,
    **options: Any,
) -> xr.Dataset:
    """Assign each subject to the group whose prior, fitted to others, best predicts their choices.

    Parameters
    ----------
    source, model
        A fit or its store, or a cohort and a model. A fit's predictors are not used.
    by, subjects, exclude
        Each subject's group, as for `compare`.
    seed, threads
        As for `fit`.
    executor
        A `concurrent.futures.Executor` or a Dask client for the folds and permutations.
    **options
        `folds`, `permutations` and `draws`: see `ClassifyOptions`.

    Returns
    -------
    xarray.Dataset
        `balanced_accuracy` and `auc` with their p-values, the `confusion` matrix, and each
        subject's `probability` of each group when all groups are equally likely beforehand.
    """
    settings, whole = ClassifyOptions(**options), Subjects.of(source, model, seed, threads)
    kept, labels = labelled(whole, by, subjects, exclude, least=4)
    kept = kept.changed(predictors=None) if kept.predictors else kept  # they may hold the labels
    with one_blas_thread():
        iterate, draws, _ = kept.sampled(count=settings.draws)
    problem, rng = draws.problem, draws.problem.rng("folds")
    folds = stratified(labels.codes, min(settings.folds, labels.sizes.min()), rng)
    labellings = shuffled(labels.codes, folds, settings.permutations, rng)
    proposal = refitted_proposal(draws, iterate.group.prior, rng)
    scorer = Scorer(replace(kept, given=None), iterate.group, proposal, settings.draws)
    probability = _cross_validated(scorer, folds, labellings, executor)
    variables = _assignments(probability[0], labels, folds) | _tests(probability, labellings)
    names = axis(labels.names)
    recorded = {
        "by": by if isinstance(by, str) else "group",
        "options": settings.model_dump_json(),
        "excluded": sorted(set(whole.cohort["subject"].values) - set(problem.ids)),
    }
    coords = {"subject": problem.ids, "group": names, "predicted_group": names}
    coords["permutation"] = np.arange(1, len(labellings))
    return xr.Dataset(variables, coords, kept.provenance("classification", **recorded))


def stratified(codes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each subject's fold. Every group is dealt out evenly."""
    return np.argsort(np.lexsort((rng.random(len(codes)), codes))) % count


def shuffled(
    codes: np.ndarray, folds: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The true labels, then shuffles within folds: those that could have given the same folds."""
    labellings = np.tile(codes, (count + 1, 1))
    for fold in np.unique(folds):
        labellings[1:, folds == fold] = rng.permuted(labellings[1:, folds == fold], axis=1)
    return labellings


@dataclass(frozen=True)
class Scorer:
    """All that a worker needs. It says where to draw and to start, and knows no label."""

    subjects: Subjects
    start: Group
    proposal: Proposal
    count: int

    def __call__(self, job: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """Log evidence (labelling, held-out subject, group), given the others' labellings."""
        held, labellings = job
        problem = self.subjects.pose()
        rng, barrier = problem.rng("classify"), Barrier.of(problem, 1.0)
        draws = draw(problem, self.proposal, self.start.prior, self.count, rng)
        training, tested = draws[~held], draws[held]
        start = Iterate.of(replace(self.start, design=training.problem.design), training)
        baseline = Baseline(training, maximise_fully(training, start, barrier, 1e-5).group, barrier)
        return np.array([_held_out(baseline, codes, tested) for codes in labellings])


def _held_out(baseline: Baseline, codes: np.ndarray, tested: Draws) -> np.ndarray:
    coded, everything = contrasts(codes.max() + 1), np.ones(len(baseline.shared.root), bool)
    group = baseline.fit(coded[codes], everything)[0].group
    means = group.coefficients[0] + coded @ group.coefficients[1:]
    priors = (Gaussians(np.tile(mean, (len(tested.points), 1)), group.root) for mean in means)
    return np.column_stack([tested.log_evidence(prior) for prior in priors])


def _cross_validated(
    scorer: Scorer, folds: np.ndarray, labellings: np.ndarray, executor: Any
) -> np.ndarray:
    """Probabilities (labelling, subject, group)."""
    batches = [slice(start, start + BATCH) for start in range(0, len(labellings), BATCH)]
    places = [(batch, folds == fold) for fold in np.unique(folds) for batch in batches]
    jobs = [(held, labellings[batch, ~held]) for batch, held in places]
    found = run_jobs(scorer, jobs, "Classifying", executor, scorer.subjects.threads)
    log_evidence = np.empty((*labellings.shape, labellings.max() + 1))
    for place, values in zip(places, found, strict=True):
        log_evidence[place] = values
    return special.softmax(log_evidence, axis=2)


def scores(probability: np.ndarray, codes: np.ndarray) -> tuple[float, float]:
    """Balanced accuracy, and the AUC from Mann and Whitney's count of pairs in the right order."""
    right = probability.argmax(axis=1) == codes
    areas = []
    for group, own in enumerate(probability.T):
        below = partial(np.searchsorted, np.sort(own[codes != group]), own[codes == group])
        areas.append((below("left") + below("right")).mean() / (2 * (codes != group).sum()))
    return float(np.mean(np.bincount(codes, right) / np.bincount(codes))), float(np.mean(areas))


def _tests(probability: np.ndarray, labellings: np.ndarray) -> dict[str, xr.Variable]:
    found = np.array(list(map(scores, probability, labellings))).T
    variables: dict[str, xr.Variable] = {}
    for (name, meaning), values in zip(SCORES.items(), found, strict=True):
        # The true labelling counts among the shuffles, so that the test is exact.
        p_value = np.mean(values >= values[0] - 1e-12) if len(values) > 1 else np.nan
        variables |= {
            name: described((), values[0], meaning, scale="0 to 1", better="higher"),
            f"{name}_p_value": described((), p_value, f"permutation test of {name}"),
            f"{name}_shuffled": described("permutation", values[1:], "with shuffled labels"),
        }
    return variables


def _assignments(
    probability: np.ndarray, labels: Labels, folds: np.ndarray
) -> dict[str, xr.Variable]:
    predicted, unit = probability.argmax(axis=1), np.eye(len(labels.names), dtype=int)
    confusion = unit[labels.codes].T @ unit[predicted]
    return {
        "probability": described(("subject", "group"), probability, "held-out, from even odds"),
        "actual": described("subject", labels.names[labels.codes], "the subject's group"),
        "predicted": described("subject", labels.names[predicted], "the most probable group"),
        "fold": described("subject", folds + 1, "the fold in which the subject was held out"),
        "confusion": described(("group", "predicted_group"), confusion, "count of subjects"),
    }

"""Power by simulation, over numbers of subjects and trials."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import special

from cohortfit._base.errors import Error, unknown
from cohortfit._base.results import described
from cohortfit.inference.design import design_for
from cohortfit.recovery.models import contest, rivals
from cohortfit.recovery.replicates import about, extent, replicate, size_of
from cohortfit.recovery.truths import GROUP, Size, Truth, Values, check_names, stated, truths
from cohortfit.registry import get
from cohortfit.selection import compare
from cohortfit.specs.parameter import plain_name

GRID = ("trial_count", "subject_count", "test")
SUBJECTS = (20, 40, 80)
CRITERIA = {"rfx": "protected_exceedance", "ffx": "probability"}


class Question(NamedTuple):
    tests: list[str]
    cases: list[tuple[str, ...]]
    work: Callable[..., list[int]]  # for each of a case's tests: 1 right, -1 wrong, 0 undecided
    criterion: str


def power(
    sources: Any,
    *,
    subjects: int | Iterable[int] = SUBJECTS,
    trials: int | Iterable[int] | None = None,
    effect: Values | None = None,
    selector: str = "rfx",
    alpha: float = 0.05,
    mean: Values | None = None,
    sd: float | Values | None = None,
    design: Mapping[str, Any] | None = None,
    engine: str | None = None,
    options: Mapping[str, Any] | None = None,
    replicates: int = 100,
    seed: int = 0,
    executor: Any = None,
    threads: int | None = None,
) -> xr.Dataset:
    """How often a study of each size would find a group effect, or the true model.

    Parameters
    ----------
    sources
        One fit or model, for a group effect. Several, for model selection.
    subjects, trials
        The sizes to try, in every combination. `subjects` counts both groups together.
    effect
        By parameter, the difference between two equal groups on the unconstrained scale. By
        default, the effects of a fit's own predictors, as it estimated them.
    selector
        For model selection, "rfx" or "ffx".
    alpha
        An effect is found if its p-value is below this. A model is selected if its protected
        exceedance, or for "ffx" its probability, is above 1 - alpha.
    replicates
        The number of cohorts for each size and true model.
    mean, sd, design, engine, options, seed, executor, threads
        As for `recover_parameters`.

    Returns
    -------
    xarray.Dataset
        Over `trial_count`, `subject_count` and `test`: `power` with its 95% interval, and how
        often the answer was `wrong`: the opposite sign, or another model.
    """
    if not isinstance(alpha, float) or not 0 < alpha < 0.5:
        raise Error(f"alpha must lie between 0 and 0.5, not {alpha!r}.")
    counts, lengths = _listed("subjects", subjects), _listed("trials", trials)
    sizes = [size_of(count, length, design) for length in lengths for count in counts]
    found = truths(sources, mean, sd, sizes[0], engine, options)
    if len(found) > 1 and effect is not None:
        raise Error("Give one fit or model for the power of an `effect`, not several.")
    question = (
        _selection(rivals(found), selector, alpha)
        if len(found) > 1
        else _group_effect(found[0], effect, alpha)
    )
    lengths = [extent(found[0], size_of(None, length, design))[1] for length in lengths]
    cases = [(size, *case) for size in sizes for case in question.cases]
    results, status = replicate(question.work, cases, replicates, seed, executor, threads)
    width = len(question.tests) // len(question.cases)
    answers = np.array([[each or [np.nan] * width for each in row] for row in results], float)
    answers = answers.swapaxes(1, 2).reshape(len(lengths), len(counts), -1, replicates)
    coords = dict(zip(GRID, (lengths, counts, np.array(question.tests, object)), strict=True))
    settings = {"criterion": question.criterion, "replicates": int(replicates)}
    settings["failure"] = next((each for each in status.flat if each != "ok"), "")
    return xr.Dataset(_rates(answers), coords, about("power", found, sizes[0], seed, **settings))


def _listed(name: str, given: Any) -> list[Any]:
    values = list(given) if isinstance(given, Iterable) else [given]
    for value in values:
        size_of(**{"subjects": None, "trials": None, "design": None} | {name: value})
    if not values or (name == "subjects" and None in values):
        raise Error(f"Give at least one number of {name}.")
    return [None] if None in values else sorted(set(map(int, values)))


def _selection(found: list[Truth], selector: str, alpha: float) -> Question:
    if selector not in CRITERIA:
        raise Error(unknown("selector for power", selector, CRITERIA))
    return Question(
        [f"selecting {each.name}" for each in found],
        [(each.name,) for each in found],
        partial(_select, found, selector, alpha),
        f"{CRITERIA[selector].replace('_', ' ')} above {1 - alpha:g}, by {selector}",
    )


def _select(
    found: list[Truth], selector: str, alpha: float, size: Size, name: str, rng: np.random.Generator
) -> list[int]:
    support = compare(contest(found, size, name, rng), selector)[CRITERIA[selector]].to_series()
    return [0 if support.max() <= 1 - alpha else 1 if support.idxmax() == name else -1]


def _group_effect(truth: Truth, effect: Values | None, alpha: float) -> Question:
    if not get("engine", truth.settings["engine"]).hierarchical:
        raise Error("A group effect is tested in the group prior. Name an `engine` such as 'em'.")
    if effect is None:
        effects = _fitted_effects(truth)
    else:
        truth, effects = _two_groups(truth, effect)
    tests = [
        f"{'a group difference' if term == GROUP else term} of {value:.3g} in {name}"
        for (term, name), value in effects.items()
    ]
    return Question(tests, [()], partial(_test, truth, effects, alpha), f"two-sided p < {alpha:g}")


def _two_groups(truth: Truth, effect: Values) -> tuple[Truth, dict[tuple[str, str], float]]:
    """The stated difference takes the place of any predictors that the fit had."""
    if not isinstance(effect, Mapping) or not effect:
        raise Error("Give `effect` by parameter, such as {'learning_rate': 0.5}.")
    names = list(truth.parameters)
    check_names(names, effect)
    shift = stated("effect", effect, names, 0.0)
    tested = {n: v for n, v in zip(names, shift, strict=True) if {n, plain_name(n)} & {*effect}}
    means = truth.means if truth.covariance is None else truth.means.mean(axis=0, keepdims=True)
    settings = truth.settings | {"predictors": dict.fromkeys(tested, f"~ {GROUP}")}
    split = replace(truth, means=means, effect=shift, settings=settings)
    return split, {(GROUP, name): value for name, value in tested.items()}


def _fitted_effects(truth: Truth) -> dict[tuple[str, str], float]:
    if truth.like is None or not truth.settings["predictors"]:
        raise Error(
            "Say what to find: an `effect` (--effect) such as {'learning_rate': 0.5}, a fit with "
            "predictors, or several models to select among."
        )
    names = list(truth.parameters)
    design = design_for(truth.like, names, truth.settings["predictors"])
    coefficients = np.linalg.lstsq(design.matrix, truth.means)[0]
    return {
        (design.terms[t], names[p]): coefficients[t, p] for t, p in np.argwhere(design.active) if t
    }


def _test(
    truth: Truth,
    effects: dict[tuple[str, str], float],
    alpha: float,
    size: Size,
    rng: np.random.Generator,
) -> list[int]:
    group = truth.fit(truth.sample(size, rng).cohort, rng)["group"]
    if "coefficient_p_value" not in group:
        raise Error(f"Engine {truth.settings['engine']!r} does not test coefficients.")
    estimate, p = (group[name].to_pandas() for name in ("coefficient", "coefficient_p_value"))
    if absent := [term for term, _ in effects if term not in estimate.index]:
        raise Error(f"No simulated subject had the term {absent[0]!r}.")
    return [
        int(p.loc[at] < alpha) * (-1 if estimate.loc[at] * value < 0 else 1)
        for at, value in effects.items()
    ]


def _rates(answers: np.ndarray) -> dict[str, xr.Variable]:
    """With Clopper and Pearson's interval. A failed replicate has found nothing."""
    count, hits = answers.shape[-1], (answers == 1).sum(axis=-1)
    lower = np.where(hits > 0, special.betaincinv(hits, count - hits + 1, 0.025), 0)
    upper = np.where(hits < count, special.betaincinv(hits + 1, count - hits, 0.975), 1)
    return {
        "power": described(GRID, hits / count, "share of cohorts with the right answer"),
        "lower": described(GRID, lower, "lower end of its 95% interval"),
        "upper": described(GRID, upper, "upper end of its 95% interval"),
        "wrong": described(GRID, (answers == -1).mean(axis=-1), "share with a wrong answer"),
        "failed": described(GRID, np.isnan(answers).sum(axis=-1), "cohorts that were not fitted"),
    }

"""Excludes subjects and leaves trials unscored, by stated rules, and records what each did."""

import logging
from collections.abc import Iterator
from functools import reduce

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError, Error, unknown
from cohortfit._base.names import listed
from cohortfit.data.cohort import SCORED, has_scored, subject_of_row, tidy
from cohortfit.data.exclusions import Exclusions
from cohortfit.data.measures import holds, measures
from cohortfit.data.record import Record, record_of, step_to
from cohortfit.data.subjects import positions

logger = logging.getLogger("cohortfit")

MANY = 0.25
CARELESS = "careless_probability"
# Each bound's measure, and the words for those past it.
BOUNDED = {
    "min_trials": ("answered", "Fewer than {bound} trials with a response"),
    "max_missed": ("missed", "More than {percent:g}% of trials missed"),
    "max_fast": ("fast", "More than {percent:g}% of trials with {test}"),
    "max_same_response": (
        "same_response",
        "One value of {test} on more than {percent:g}% of trials",
    ),
    "max_run": ("longest_run", "A run of one value of {test} longer than {bound} trials"),
    "min_accuracy": ("accuracy", "Accuracy below {percent:g}% ({test})"),
    "max_careless_probability": (
        CARELESS,
        "Probability of being careless above {bound:g}, under {test}",
    ),
}
LACKING = {
    "fast": "response times in one unit. Name their columns in `times`",
    "same_response": "a choice. Name its column in `response`",
    "longest_run": "a choice. Name its column in `response`",
    "accuracy": "to know what is correct. Give `correct`, such as 'choice == best'",
}


def screened(
    cohort: xr.Dataset, options: Exclusions, careless: pd.Series | None = None
) -> xr.Dataset:
    """What the rules leave of a cohort, given each subject's probability of being careless."""
    if not options.rules():
        return cohort
    record, ids = record_of(cohort), cohort["subject"].values
    kept, left = np.ones(len(ids), bool), cohort
    for rule, description, fails in verdicts(cohort, options, careless):
        removed, kept = ids[kept & fails], kept & ~fails
        if not kept.any():
            raise DataError(f"No subject is left after `{rule}`: {description}.")
        left = tidy(cohort.isel(subject=kept)) if len(removed) else left
        record = record.then(step_to(left, description, rule=rule, failed=tuple(ids[fails])))
    for condition in options.unscored:
        left = _unscored(left, condition)
        description = f"Not scored where {condition}"
        record = record.then(step_to(left, description, rule=f"unscored: {condition}"))
    given = options.model_dump(mode="json", exclude_defaults=True)
    return record.model_copy(update={"exclusions": (*record.exclusions, given)}).onto(left)


def screened_again(cohort: xr.Dataset, record: Record, without: list[str]) -> xr.Dataset:
    """The cohort under a record's rules, less some. Who is careless is not judged anew."""
    flagged = [n for step in record.steps if step.rule == f"max_{CARELESS}" for n in step.failed]
    for given in record.exclusions:
        ids = pd.Index(cohort["subject"].values)
        options = reduce(Exclusions.without, without, Exclusions(**given))
        cohort = screened(cohort, options, pd.Series(ids.isin(flagged), ids, float))
    return cohort


def verdicts(
    cohort: xr.Dataset, options: Exclusions, careless: pd.Series | None = None
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each rule on subjects, its words, and whom it excludes."""
    ids = cohort["subject"].values
    yield from _named(ids, dict(options.subjects))  # type: ignore[arg-type]
    for condition in options.covariates:
        values, subject = holds(cohort, condition, "covariates"), subject_of_row(cohort)
        first = values[cohort["row_start"].values]
        if not np.array_equal(values, first[subject], equal_nan=True):
            raise DataError(
                f"In `covariates`: {condition} varies between a subject's trials. To leave such "
                "trials out of the likelihood, use `unscored`."
            )
        _warn_of_blanks(ids, first, condition)
        yield f"covariates: {condition}", f"Subjects with {condition}", first == 1
    if bounds := [rule for rule in options.rules() if rule in BOUNDED]:
        found = measures(cohort, options)
        if careless is not None:
            found[CARELESS] = "subject", careless.to_numpy(), {"test": options.careless_model}
        found["answered"] = found["trials"] - found["misses"]
    for rule in bounds:
        (name, words), bound = BOUNDED[rule], getattr(options, rule)
        if name not in found:
            raise Error(f"`{rule}` needs {LACKING[name]}.")
        values = found[name].values
        _warn_of_blanks(ids, values, rule)
        description = words.format(
            bound=bound, percent=100 * bound, test=found[name].attrs.get("test")
        )
        yield rule, description, values < bound if rule.startswith("min") else values > bound


def _named(ids: np.ndarray, reasons: dict[str, str]) -> Iterator[tuple[str, str, np.ndarray]]:
    places = dict(zip(reasons, positions(reasons, ids), strict=True))
    for name in (name for name, place in places.items() if place < 0):
        raise DataError(f"In `subjects`: {unknown('subject', name, ids).partition(' Known:')[0]}")
    for reason in dict.fromkeys(reasons.values()):
        own = [places[name] for name in reasons if reasons[name] == reason]
        yield (
            "subjects",
            f"Named, for: {reason}" if reason else "Named by id",
            np.isin(range(len(ids)), own),
        )


def _warn_of_blanks(ids: np.ndarray, values: np.ndarray, rule: str) -> None:
    if (blank := np.isnan(values)).any():
        logger.warning(
            "Warning: `%s` cannot be judged for %s, and keeps them.", rule, listed(ids[blank])
        )


def _unscored(cohort: xr.Dataset, condition: str) -> xr.Dataset:
    scored = holds(cohort, condition, "unscored") != 1
    if scored.all():
        return cohort
    if (share := 1 - scored.mean()) > MANY:  # as where a time of 0 stands for every no-go
        logger.warning(
            "Warning: In `unscored`: %s holds on %.0f%% of trials.", condition, 100 * share
        )
    if SCORED in cohort and not has_scored(cohort):
        raise DataError(f"`unscored` needs the name {SCORED!r}, which one of the columns has.")
    scored &= cohort[SCORED].values if SCORED in cohort else True
    counts = np.add.reduceat(scored, cohort["row_start"].values, dtype=np.int64)
    if not counts.all():
        raise DataError(
            f"In `unscored`: {condition} leaves {listed(cohort['subject'].values[counts == 0])} "
            "with no scored trial. Check the condition's unit, or exclude them."
        )
    return cohort.assign({SCORED: ("obs", scored, {"long_name": "counts in the likelihood"})})

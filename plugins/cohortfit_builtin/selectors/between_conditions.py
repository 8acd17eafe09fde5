"""Do subjects keep their model from one condition to another?

A subject's model is a tuple, with an entry for each condition. Random effects then compare two
families of tuples: those that keep one model, and the others.
"""

from functools import reduce
from typing import ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.authoring import DataError, Error, Selector
from cohortfit.selection import Families, described, standard_errors
from cohortfit_builtin.selectors.frequencies import MAX_CELLS, MAX_MODELS, infer
from cohortfit_builtin.selectors.options import FrequencyOptions
from cohortfit_builtin.selectors.random_effects import checks, stacked, summary

Level = str | int | float


class BetweenConditionsOptions(FrequencyOptions):
    takes_conditions: ClassVar[bool] = True
    factors: dict[str, dict[str | int, Level] | list[Level]] | None = None
    """For a factorial design, each factor's level in each condition: by name, or in order."""


def between_conditions(evidence: xr.DataArray, options: BetweenConditionsOptions) -> xr.Dataset:
    """The test for each factor, and each condition's own frequencies."""
    _check_size(evidence)
    families = Families.of(evidence, options.families)
    _, models, conditions = evidence.shape
    tuples = np.indices((models,) * conditions).reshape(conditions, -1)
    tests = [
        _stability(
            evidence,
            tuples,
            (families.index[tuples] != families.index[tuples[like]]).any(0),
            options,
        )
        for like in _counterparts(list(evidence["condition"].values), options.factors)
    ]
    own = [infer(evidence.values[..., c], families, options) for c in range(conditions)]
    each = stacked([summary(posterior, families) for posterior in own], "condition")
    variables = {name: values for name, values in each.items() if families.dim in values.dims}
    attribution = np.stack([posterior.attribution for posterior in own], -1)
    variables["attribution"] = described(evidence.dims, attribution, "model probability")
    if options.factors is None:
        return xr.Dataset(tests[0] | variables, families.coords)
    coords = families.coords | {"factor": np.array(list(options.factors), object)}
    return xr.Dataset(stacked(tests, "factor") | variables, coords)


def _check_size(evidence: xr.DataArray) -> None:
    if evidence.sizes.get("condition", 1) < 2:
        raise DataError(
            "between-conditions needs two or more conditions: evidence with a `condition` "
            "dimension or column, {condition: fits}, or a folder of stores for each."
        )
    subjects, models, conditions = evidence.shape
    if models**conditions > min(MAX_MODELS, MAX_CELLS // subjects):
        raise Error(
            f"{models} models in {conditions} conditions make {models}^{conditions} tuples for "
            f"{subjects:,} subjects. The limit is {MAX_MODELS:,} tuples, and {MAX_CELLS:,} over "
            "all subjects. Compare fewer models or conditions at a time."
        )


def _counterparts(conditions: list[str], factors: dict | None) -> list[np.ndarray]:
    """For each factor and condition, the first condition that differs in that factor alone."""
    if factors is None:
        return [np.zeros(len(conditions), int)]
    design = pd.DataFrame(
        {name: _levels(name, given, conditions) for name, given in factors.items()}
    )
    counts = design.nunique()
    if (
        design.empty
        or counts.min() < 2
        or counts.prod() != len(design)
        or design.duplicated().any()
    ):
        raise Error(
            f"`factors` must cross fully, with two or more levels each and one condition for each "
            f"combination. {len(conditions)} conditions have these counts: {counts.to_dict()}."
        )
    others = ([tuple(row) for row in design.drop(columns=name).to_numpy()] for name in design)
    return [np.array([rows.index(row) for row in rows]) for rows in others]


def _levels(factor: str, given: dict | list, conditions: list[str]) -> list[str]:
    if len(given) == len(conditions):
        names = map(str, given) if isinstance(given, dict) else conditions
        levels = dict(zip(names, given.values() if isinstance(given, dict) else given, strict=True))
        if set(levels) == set(conditions):
            return [str(levels[condition]) for condition in conditions]
    raise Error(f"The factor {factor!r} needs one level for each of the conditions {conditions}.")


def _stability(
    evidence: xr.DataArray, tuples: np.ndarray, changes: np.ndarray, options: FrequencyOptions
) -> dict[str, xr.Variable]:
    families = Families("family", np.array(["same", "different"], object), changes.astype(int))
    summed = reduce(np.add, (evidence.values[:, held, c] for c, held in enumerate(tuples)))
    posterior = infer(summed, families, options)
    errors = standard_errors(evidence)

    def inherited(slopes: np.ndarray) -> np.ndarray:
        """One model's evidence in one condition enters every tuple that holds it there."""
        held = np.eye(evidence.sizes["model"])[tuples]
        return np.stack([slopes @ each for each in held], -1) * errors

    variables = checks(posterior, families, inherited if errors.any() else None)
    for name, values in summary(posterior, families).items():
        stem = name.removesuffix("_se")
        variables[f"{stem}_same{name[len(stem) :]}" if values.dims else name] = (
            values[0] if values.dims else values
        )
    variables["subject_probability_same"] = described(
        "subject", families.total(posterior.attribution)[:, 0], "probability of keeping one model"
    )
    return variables


BETWEEN_CONDITIONS = Selector(
    name="between-conditions",
    description="Do subjects use the same model in each condition or session?",
    citation="Rigoux et al. 2014, NeuroImage 84:971",
    run=between_conditions,
    options=BetweenConditionsOptions,
)

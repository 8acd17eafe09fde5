"""Mixed-effects regression of a response on trial columns, as a model that our engines fit."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
import xarray as xr

from cohortfit._base.errors import Error, unknown
from cohortfit._base.pairs import pairs
from cohortfit._base.results import described, provenance
from cohortfit.analyses.arguments import Formulas
from cohortfit.analyses.behaviour.terms import Terms, terms_of
from cohortfit.analyses.checks.summaries import registered_task
from cohortfit.analyses.declaration import analysis
from cohortfit.analyses.signature import Usage
from cohortfit.data.cohort import assemble, covariate_names, subject_of_row
from cohortfit.display import style
from cohortfit.display.effects import effect_sections
from cohortfit.display.fit_figures import coefficients
from cohortfit.display.methods import aside, predictors_text
from cohortfit.display.sections import Section, estimate, finding, remarks
from cohortfit.display.style import BLUE, GREY, Figure, given, label
from cohortfit.fitting.assembly import DEFAULT_ENGINE, Settings
from cohortfit.fitting.view import Fit
from cohortfit.inference.design import INTERCEPT, Predictors
from cohortfit.inference.group import Covariance
from cohortfit.inference.regression import t_tests
from cohortfit.registry import get
from cohortfit.specs.columns import Code, Number
from cohortfit.specs.model import Model
from cohortfit.specs.parameter import real
from cohortfit.specs.stage import Stage
from cohortfit.specs.task import Regression, Task

Formula = Annotated[
    str | None,
    Usage(
        "The response and its terms, such as 'stay ~ lag(reward) * lag(common)'. By default, the "
        "task's usual regression."
    ),
]
Derived = Annotated[
    Mapping[str, str] | None,
    Usage(
        "Further columns for the formula: by name, an expression such as 'lag(reward) > 0'.",
        form="NAME=EXPRESSION",
        parse=pairs,
    ),
]
SPREADS = "Any groups among those predictors had their own spreads."
NO_EVIDENCE = {"error": 100.0}  # a regression reports none, so no draws are spent on it
TESTS = ("p_value", "p_adjusted", "df")


def _logit(p: Any, state: Any, trial: Any, option: int) -> Any:
    return p.b * option


def _mean(p: Any, state: Any, trial: Any) -> Any:
    return p.b


def stated(task: Task, formula: str | None, derive: Mapping[str, str] | None) -> Regression:
    """A formula may use the columns of the task's usual regression."""
    usual = task.regression or Regression(formula="")
    if not (formula := formula or usual.formula):
        raise Error(f"The task {task.name!r} has no usual regression. Give a `formula`.")
    used = " ".join([formula, *(derive or {}).values()])
    for name, text in reversed(usual.derive.items()):  # a column may use earlier ones
        used += f" {text}" * (name in re.findall(r"\w+", used))
    lent = {name: text for name, text in usual.derive.items() if name in re.findall(r"\w+", used)}
    return Regression(formula=formula, derive=lent | dict(derive or {}))


def regressed(
    cohort: xr.Dataset,
    regression: Regression,
    predictors: Predictors,
    seed: int,
    threads: int | None,
    **options: Any,
) -> xr.Dataset:
    """Fitted by `em` with these options, and every column in its own sds, so no unit matters."""
    terms = terms_of(cohort, regression.formula, regression.derive)
    levels, names = np.unique(terms.response), [INTERCEPT, *terms.columns]
    binary = len(levels) == 2
    centre, unit = (
        (levels[0], np.ptp(levels)) if binary else (terms.response.mean(), terms.response.std())
    )
    spreads = np.array([1, *(each.std() for each in terms.columns.values())])
    model, standard = _posed(cohort, terms, (terms.response - centre) / unit, spreads[1:], binary)
    inner = dict(zip(names, ["b", *(f"b_x{k}" for k in range(len(terms.columns)))], strict=True))
    for name in set(predictors if isinstance(predictors, Mapping) else ()) - set(inner):
        raise Error(unknown("coefficient", name, inner))
    own = dict.fromkeys(inner, predictors) if isinstance(predictors, str) else predictors or {}
    formulas = {inner[name]: each for name, each in own.items()} or None
    settings = Settings(model, get("engine", DEFAULT_ENGINE), formulas, options | NO_EVIDENCE)
    result = _reported(
        settings.fit(standard, seed, threads), inner, (1 if binary else unit) / spreads
    )
    if not binary:  # the intercept, and its tests, were those of the centred response
        result["coefficient"].values[0, 0] += centre
        result["estimate"].values[:, 0] += centre
        grids = (result[f"coefficient{end}"].values for end in ("", "_se", "_df"))
        for name, tested in t_tests(*grids).items():
            result[name].values[0] = tested.values[0]
    return result.assign_attrs(
        response=terms.name,
        family="logistic" if binary else "linear",
        response_count=len(terms.rows),
    )


def _posed(
    cohort: xr.Dataset, terms: Terms, response: np.ndarray, spreads: np.ndarray, binary: bool
) -> tuple[Model, xr.Dataset]:
    """One parameter that follows every term, and the trials in a task made for it."""
    columns = {
        f"x{k}": x / sd
        for k, (x, sd) in enumerate(zip(terms.columns.values(), spreads, strict=True))
    }
    stage = Stage(response={"y": Code(codes=(0, 1)) if binary else Number()})
    task = Task(name="regression", stages=(stage,), resets=())
    model = Model(
        name="regression",
        task=task,
        parameters={"b": real()},
        value=_logit if binary else _mean,
        link="softmax" if binary else "gaussian",
    )
    counts = np.bincount(subject_of_row(cohort)[terms.rows], minlength=cohort.sizes["subject"])
    covariates = {name: cohort[name].values[counts > 0] for name in covariate_names(cohort)}
    ids, trials = cohort["subject"].values[counts > 0], columns | {"y": response}
    covariates = {name: each for name, each in covariates.items() if name not in trials}
    varied = model.variant("regression", regress={"b": "+".join(columns)}) if columns else model
    return varied, assemble(task, ids, counts[counts > 0], trials, covariates, {})


def _reported(fit: Fit, inner: dict[str, str], factors: np.ndarray) -> xr.Dataset:
    """In the columns' own units, under the terms' own names."""
    chosen = {"parameter": list(inner.values())}
    group = fit.group.sel(chosen)
    sized = ["coefficient", *(f"coefficient_{end}" for end in ("se", "lower", "upper")), "sd"]
    result = group[[f"coefficient_{name}" for name in TESTS] + ["converged"]].assign(
        {
            name: described(
                own.dims, own.values * factors, own.attrs["long_name"].partition(",")[0]
            )
            for name in sized
            for own in [group.variables[name]]
        }
    )
    estimates = fit.subjects["estimate"].sel(chosen)
    result["estimate"] = described(
        estimates.dims, estimates.values * factors, "the subject's coefficient"
    )
    return result.assign_coords(
        parameter=np.array(list(inner), object), subject=estimates["subject"].values
    )


def sections(result: xr.Dataset) -> list[Section]:
    headers = estimate("coefficient", "coefficient")
    headers |= {"coefficient_se": "se", "coefficient_p_value": "p", "sd": "sd between subjects"}
    table = result.isel(term=0, drop=True)[list(headers)].to_dataframe().rename(columns=headers)
    about, where = result.attrs, ", where the predictors are 0" * (result.sizes["term"] > 1)
    verdicts = [
        finding(about["response"], str(name), list(row[:3]), row["p"])
        for name, row in table.iloc[1:].iterrows()
        if not where
    ]
    notes = [
        f"A {about['family']} regression of {about['response_count']:,} trials from "
        f"{result.sizes['subject']} subjects{where}. Each subject has their own coefficients.",
        *(f"{name} = {text}" for name, text in json.loads(about["derive"]).items()),
        *remarks(result),
    ]
    warnings = (
        [] if result["converged"] else ["The regression did not converge. Do not rely on it."]
    )
    table = table.rename_axis("term").reset_index()
    title = f"Regression: {about['formula']}"
    effects = [
        replace(
            each,
            conclusions=[
                f"In the regression of {about['response']}: {c}" for c in each.conclusions
            ],
            notes=["Each row is a predictor's effect on one of the coefficients.", *each.notes[1:]],
        )
        for each in effect_sections(result)
    ]
    return [Section(title, table, verdicts, warnings, notes), *effects]


def plot_regression(result: Any) -> Figure:
    """Draw a regression's coefficients with their 95% intervals, over the subjects' own.

    Parameters
    ----------
    result
        From `regression`, or its store.

    Returns
    -------
    matplotlib.figure.Figure
        A row for each term of the formula.

    Examples
    --------
    >>> few = cohort.isel(subject=slice(8))
    >>> figure = cf.plots.regression(cf.regression(few, "go ~ lag(go)"))
    >>> figure.axes[0].get_xlabel()
    'log odds'
    """
    result = given(result, "regression").isel(term=0)
    figure, (axes,) = style.listing(list(result["parameter"].values))
    y = np.arange(result.sizes["parameter"])
    jitter = np.linspace(-0.25, 0.25, result.sizes["subject"])[:, None]
    dots = style.dots(axes, result["estimate"].values.ravel(), (y + jitter).ravel(), GREY)
    reach = np.abs(
        [result[f"coefficient_{end}"] - result["coefficient"] for end in ("lower", "upper")]
    )
    bars = axes.errorbar(
        result["coefficient"].values, y, xerr=reach, fmt="o", color=BLUE, capsize=3
    )
    axes.axvline(0, color=GREY, linewidth=0.8)
    label(axes, "log odds" if result.attrs["family"] == "logistic" else result.attrs["response"])
    style.legend(figure, [("subject", dots), ("group, with 95% interval", bars)])
    return figure


def figures(result: xr.Dataset) -> dict[str, Any]:
    effects = partial(coefficients, x_label="effect on the coefficient")
    found = {"The effects of the predictors on each coefficient, with 95% intervals.": effects}
    return (found if result.sizes["term"] > 1 else {}) | {
        "Each coefficient for the group and for each subject.": plot_regression
    }


def methods(result: xr.Dataset) -> str:
    about, predictors = result.attrs, json.loads(result.attrs["options"])["predictors"]
    defined = "; ".join(f"{name} = {text}" for name, text in json.loads(about["derive"]).items())
    return (
        f"A mixed-effects {about['family']} regression, {about['formula']}{aside(defined)}, "
        f"was fitted by maximum likelihood. Every coefficient varied between subjects, with a "
        f"{about['covariance']} covariance."
    ) + (f" {predictors_text(predictors, 'coefficient')} {SPREADS}" if predictors else "")


@analysis(
    section="regressions",
    purpose="Behaviour",
    summary=sections,
    figures=figures,
    methods=methods,
    leads=True,
)
def regression(
    cohort: xr.Dataset,
    formula: Formula = None,
    *,
    predictors: Formulas = None,
    derive: Derived = None,
    covariance: Covariance = "full",
    seed: int = 0,
    threads: int | None = None,
) -> xr.Dataset:
    """Regress a response on trial columns and their lags, with coefficients for each subject.

    It is logistic if the response has two values, and otherwise linear.

    Parameters
    ----------
    predictors
        Subjects' covariates: '~ age' for every coefficient, or a formula for each that is named.
    covariance
        Whether subjects' coefficients may all correlate ("full") or not ("diagonal"). With "auto",
        the correlations are chosen as a fit's are.

    Returns
    -------
    xarray.Dataset
        Over `term` and `parameter`, as in a fit's `group`: `coefficient` with its interval and
        p-value. Each `parameter` is a term of the formula, and each `term` one of the predictors.
        Also `sd` between subjects, and each subject's `estimate`.

    Examples
    --------
    >>> few = cohort.isel(subject=slice(8))
    >>> result = cf.regression(few, "go ~ lag(go)")
    >>> result["parameter"].values.tolist()
    ['Intercept', 'lag(go)']
    """
    own = stated(registered_task(cohort), formula, derive)
    result = regressed(cohort, own, predictors, seed, threads, covariance=covariance)
    about: dict[str, Any] = {"formula": own.formula, "derive": own.derive, "covariance": covariance}
    return result.assign_attrs(provenance("regression", **about))

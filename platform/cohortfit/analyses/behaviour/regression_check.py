"""The regression check: do a model's simulations show the regression that the subjects do?"""

from functools import partial
from typing import Annotated, Any

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field
from scipy import special

from cohortfit._base.names import listed
from cohortfit._base.parallel import run_jobs
from cohortfit._base.results import described
from cohortfit.analyses.behaviour.regression import Derived, Formula, regressed, stated
from cohortfit.analyses.checks.candidates import Candidates
from cohortfit.analyses.checks.generative import assumptions
from cohortfit.analyses.checks.replaying import Replay
from cohortfit.analyses.declaration import analysis
from cohortfit.data.cohort import task_of
from cohortfit.display import style
from cohortfit.display.sections import ALARM, Section, cell, left_out, p_text, table
from cohortfit.display.style import GREY, Figure, given, label, stroke
from cohortfit.fitting.view import Fits
from cohortfit.inference.regression import holm
from cohortfit.registry import get
from cohortfit.specs.task import Regression

GRID = ("model", "parameter")
FEW_DRAWS = 512  # for a replicate, whose Monte Carlo error is lost in the spread between them


def _coefficients(own: Regression, seed: int, job: tuple[Replay, int | None]) -> pd.Series:
    """Of the data, or of one replicate."""
    replay, number = job
    cohort, draws = replay.cohort, None if number is None else FEW_DRAWS
    if number is not None:
        (played,) = replay.replicates(range(number, number + 1))
        cohort = cohort.assign({name: ("obs", values) for name, values in played.items()})
    found = regressed(cohort, own, None, seed, 1, covariance="full", draws=draws)
    return found["coefficient"].isel(term=0).to_series()


def sections(result: xr.Dataset) -> Section:
    headers = {
        "observed": "data",
        "predicted": "simulated",
        "lower": "2.5%",
        "upper": "97.5%",
        "p_value": "p",
    }
    found = table(result, headers, *GRID)
    verdicts, warnings = [], []
    for name, own in found.groupby("model", sort=False):
        missed = [
            f"{row['parameter']} is {cell(row['data'])} in the data and {cell(row['simulated'])} "
            f"in the model ({p_text(row['p'])})"
            for row in own[own["p"] < ALARM].to_dict("records")
        ]
        if missed:
            warnings.append(f"{name} misses the regression: {listed(missed)}.")
        else:
            verdicts.append(f"{name} reproduces every coefficient of the regression.")
    note = (
        f"From {result.sizes['replicate']} free-running simulations of the cohort. Each p is "
        "adjusted over a model's coefficients (Holm)."
    )
    return Section(
        f"Regression check: {result.attrs['formula']}",
        found.rename(columns={"parameter": "term"}),
        verdicts,
        warnings + left_out(result),
        [note, *assumptions(result)],
    )


def plot_regression_check(result: Any) -> Figure:
    """Draw the data's regression coefficients over each model's 95% predictive band.

    Parameters
    ----------
    result
        From `check_regression`, or its store.

    Returns
    -------
    matplotlib.figure.Figure
        A row for each term of the formula.

    Examples
    --------
    >>> few = cf.fit(cohort.isel(subject=slice(5)), "gonogo.bias", engine="map")
    >>> check = cf.check_regression(few, "go ~ lag(go)", replicates=5)
    >>> figure = cf.plots.regression_check(check)
    """
    result = given(result, "regression_check")
    figure, (axes,) = style.listing(list(result["parameter"].values))
    y, count, entries = np.arange(result.sizes["parameter"]), result.sizes["model"], []
    for k, name in enumerate(result["model"].values):
        lower, upper = result["lower"].values[k], result["upper"].values[k]
        at, colour = y + 0.7 * (k + 0.5) / count - 0.35, stroke(k)["color"]
        entries.append(
            (
                f"{name}, 95% band",
                axes.barh(at, upper - lower, 0.7 / count, lower, color=colour, alpha=0.5),
            )
        )
    (data,) = axes.plot(result["observed"].values, y, "o", color="black", ms=5)
    axes.use_sticky_edges = False
    axes.axvline(0, color=GREY, linewidth=0.8)
    label(axes, "coefficient")
    style.legend(figure, [("data", data), *entries])
    return figure


@analysis(
    kind="regression_check",
    section="regression_checks",
    purpose="Check a fit",
    summary=sections,
    figures={
        "The regression's coefficients in the data and in simulations.": plot_regression_check
    },
    methods="The regression {formula} was also fitted to {replicates} free-running simulations of "
    "the fitted cohort (seed {seed}).",
    leads=True,
)
def check_regression(
    fits: Fits,
    formula: Formula = None,
    *,
    derive: Derived = None,
    replicates: Annotated[int, Field(ge=5, le=1000)] = 20,
    seed: int = 0,
    executor: Any = None,
    threads: int | None = None,
) -> xr.Dataset:
    """Set a regression of the data beside the same regression of each fit's simulations.

    Parameters
    ----------
    replicates
        The cohorts to simulate from each fit, with parameters from its subjects' posteriors.

    Returns
    -------
    xarray.Dataset
        Over `parameter`, the `observed` coefficients. For each `model`, their `predicted` mean, its
        95% predictive band `lower` to `upper`, and an adjusted `p_value`.

    Examples
    --------
    >>> few = cf.fit(cohort.isel(subject=slice(5)), "gonogo.bias", engine="map")
    >>> check = cf.check_regression(few, "go ~ lag(go)", replicates=5)
    >>> check["p_value"].dims
    ('model', 'parameter')
    """
    candidates = Candidates.of(fits)
    own = stated(get("task", candidates.fits[0].model.task), formula, derive)
    replays = [
        Replay(f, candidates.usable(f.archived_cohort), "posterior", seed).prepared()[0]
        for f in candidates.fits
    ]
    jobs = [(replays[0], None), *((replay, k) for replay in replays for k in range(replicates))]
    observed, *found = run_jobs(
        partial(_coefficients, own, seed), jobs, "Regressing", executor, threads
    )
    simulated = np.reshape(
        [each.reindex(observed.index) for each in found], (len(replays), replicates, -1)
    )
    # A mean over subjects is close to normal, so a few replicates give a t interval for one more.
    mean = simulated.mean(axis=1)
    spread = simulated.std(axis=1, ddof=1) * np.sqrt(1 + 1 / replicates)
    reach = special.stdtrit(replicates - 1, 0.975) * spread
    p_values = 2 * special.stdtr(replicates - 1, -np.abs(observed.to_numpy() - mean) / spread)
    variables = {
        "observed": described("parameter", observed.to_numpy(), "the coefficient in the data"),
        "simulated": described(
            ("model", "replicate", "parameter"), simulated, "in each simulation"
        ),
        "predicted": described(GRID, mean, "its mean over simulations"),
        "lower": described(GRID, mean - reach, "lower edge of the 95% predictive band"),
        "upper": described(GRID, mean + reach, "upper edge of the 95% predictive band"),
        "p_value": described(
            GRID, np.array([holm(each) for each in p_values]), "adjusted by Holm's method"
        ),
    }
    coords = {"model": candidates.names, "parameter": observed.index.to_numpy(object)}
    about = {"assumed": replays[0].assumed, "assumption": task_of(replays[0].cohort).assumption}
    attributes = candidates.provenance("regression_check", formula=own.formula, **about)
    return xr.Dataset(variables, coords, attributes)

"""Group statistics from independent fits."""

import json

import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation.effects import effect_sections
from cohortfit.presentation.fit import subject_cautions

COLUMNS = {"mean": "group mean", "mean_lower": "2.5%", "mean_upper": "97.5%"}
COLUMNS |= {"estimate_q1": "subjects' 25%", "estimate_median": "median", "estimate_q3": "75%"}
METHODS = {
    "weighted": "Each subject is weighted by its regularised Hessian.",
    "summary": "Every subject counts alike, however imprecise its estimates.",
}
BIAS = (
    "Single subjects' estimates are biased, so means and sizes of effects can be far outside "
    "their intervals. Tests for no effect hold. To estimate, give the predictors to engine 'em'."
)


def sections(result: xr.Dataset) -> list[Section]:
    about = result.attrs
    title = (
        f"Second level of {about['model']}, from fits by {about['engine']} to "
        f"{result.sizes['subject']} subjects"
    )
    table = result[list(COLUMNS)].to_dataframe().reset_index().rename(columns=COLUMNS)
    excluded = ", ".join(json.loads(about["excluded"]))
    notes = [METHODS[about["method"]], about.get("simulated", "")]
    notes = [note for note in (*notes, excluded and f"Left out: {excluded}.") if note]
    return [
        Section(title, table, warnings=[BIAS, *subject_cautions(result["status"])], notes=notes),
        *effect_sections(result),
    ]

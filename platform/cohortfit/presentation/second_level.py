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
BIASES = {
    "map": "Means and effects are shrunk by the model's declared priors. Engine 'em' avoids that.",
    "ml": "Maximum-likelihood estimates can be extreme, and bias the means. Engine 'em' avoids it.",
}


def sections(result: xr.Dataset) -> list[Section]:
    about = result.attrs
    title = (
        f"Second level of {about['model']}, from fits by {about['engine']} to "
        f"{result.sizes['subject']} subjects"
    )
    table = result[list(COLUMNS)].to_dataframe().reset_index().rename(columns=COLUMNS)
    excluded = ", ".join(json.loads(about["excluded"]))
    notes = [METHODS[about["method"]], BIASES.get(about["engine"]), about.get("simulated")]
    notes = [note for note in (*notes, excluded and f"Left out: {excluded}.") if note]
    return [
        Section(title, table, warnings=subject_cautions(result["status"]), notes=notes),
        *effect_sections(result),
    ]

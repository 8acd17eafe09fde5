"""Cross-validated classification of subjects into known groups."""

import pandas as pd
import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation.group_tables import remarks


def sections(result: xr.Dataset) -> list[Section]:
    names, shuffles = ("balanced_accuracy", "auc"), result.sizes["permutation"]
    scores = pd.DataFrame(
        {
            "measure": ["balanced accuracy", "AUC"],
            "held out": [float(result[name]) for name in names],
            "chance": [1 / result.sizes["group"], 0.5],
            "p": [float(result[f"{name}_p_value"]) for name in names],
        }
    )
    notes = [
        f"{result.sizes['subject']} subjects in {int(result['fold'].max())} folds, and {shuffles} "
        "shuffles of their labels."
    ]
    better = "better" if scores["p"][0] <= 0.05 else "not shown to be better"
    verdicts = [f"Balanced accuracy is {better} than chance (p = {scores['p'][0]:.3g})."]
    confusion = result["confusion"].to_pandas().add_prefix("as ").reset_index()
    title = f"Classifying {result.attrs['by']} by {result.attrs['model']}"
    return [
        Section(title, scores, verdicts[:shuffles], notes=notes + remarks(result)),
        Section("How each group was classified", confusion),
    ]

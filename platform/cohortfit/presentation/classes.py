"""How many classes of subjects there are, and what each is like."""

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation.group_tables import remarks, table

FEW = 5  # subjects in a class


def sections(result: xr.Dataset) -> list[Section]:
    best = int(result["best_count"])
    chosen, shown = result.sel(class_count=best), result.sizes["class"]
    verdict = (
        f"The evidence favours {best} {'class' if best == 1 else 'classes'}, with a probability "
        f"of {float(chosen['probability']):.3f}."
    )
    headers = {"log_marginal_likelihood": "log likelihood", "bic": "BIC", "bic_se": "± error"}
    evidence = table(result, headers | {"probability": "probability"}, "class_count")
    sizes = np.bincount(result["assignment"].values, minlength=shown + 1)[1:]
    profiles = pd.DataFrame(result["mean"].to_pandas())
    profiles.insert(0, "subjects", sizes, allow_duplicates=True)
    profiles.insert(0, "frequency", result["frequency"].values, allow_duplicates=True)
    sure = int((result["membership"].max("class") > 0.9).sum())
    notes = [
        f"{sure} of {sizes.sum()} subjects belong to one class with a probability over 0.9.",
        "A skewed population also takes several classes, so these need not be kinds of people.",
    ]
    return [
        Section(
            f"How many classes under {result.attrs['model']}?",
            evidence.rename(columns={"class_count": "classes"}),
            [verdict],
            _warnings(result, best, sizes),
            remarks(result),
        ),
        Section(
            "Class means, natural scale",
            profiles.reset_index(allow_duplicates=True),
            notes=notes if shown > 1 else [],
        ),
    ]


def _warnings(result: xr.Dataset, best: int, sizes: np.ndarray) -> list[str]:
    bic, error = result["bic"].values, result["bic_se"].values
    close = bic - bic.min() <= 2 * np.hypot(error, error[best - 1])
    cautions = {
        "Its lead is within the Monte Carlo error.": close.sum() > 1,
        "That is the most that were tried. Raise max_classes.": 1 < best == result["bic"].size,
        f"A class has fewer than {FEW} subjects, who may be outliers.": sizes.min() < FEW,
        "A mixture had not settled. Raise draws, and try another seed.": not result[
            "converged"
        ].all(),
    }
    return [text for text, applies in cautions.items() if applies]

"""Main effects and interactions of crossed within-subject factors."""

import operator
from collections.abc import Mapping
from itertools import product

import numpy as np
import xarray as xr

from cohortfit._base.errors import DataError
from cohortfit.data.cohort import levels
from cohortfit.display.sections import ALARM, Section, estimate, p_text, table, with_interval


def contrasts(cells: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Weights over the cells, from each factor's value in each. Main effects come first.

    A factor is either averaged over, or has one of its levels set against its first.
    """
    choices = []
    for name, values in cells.items():
        first, *others = found = levels(values)
        steps = {f"{name} ({o} - {first})": 1.0 * (values == o) - (values == first) for o in others}
        choices.append({"": np.full(len(values), 1 / len(found))} | steps)
    if len(values) < (count := np.prod([len(each) for each in choices])):
        raise DataError(
            f"Only {len(values)} of the {count} combinations of {' and '.join(cells)} have trials, "
            "so main effects are not defined. Join the columns into one with `derive`."
        )
    chosen = sorted(
        product(*choices), key=lambda names: [sum(map(bool, names)), [*map(operator.not_, names)]]
    )
    return {
        " × ".join(filter(None, names)): np.prod(
            [c[n] for c, n in zip(choices, names, strict=True)], axis=0
        )
        for names in chosen[1:]
    }


def section(result: xr.Dataset, where: str) -> Section:
    headers = estimate("effect", "effect") | {
        "effect_p_value": "p",
        "effect_p_adjusted": "p (Holm)",
    }
    own = table(result.isel(term=0), headers, "contrast", "parameter")
    verdicts = [
        f"{row['parameter']} has {'an interaction' if '×' in row['contrast'] else 'a main effect'} "
        f"of {row['contrast']}{where}: {with_interval(row['effect'], row['2.5%'], row['97.5%'])}, "
        f"adjusted {p_text(row['p (Holm)'])}."
        for row in own[own["p (Holm)"] < ALARM].to_dict("records")
    ]
    note = "A main effect is averaged over the other factors, on the unconstrained scale."
    return Section(
        f"Main effects and interactions of {result.attrs['by'].replace(',', ' and ')}",
        table(result, headers, "term", "contrast", "parameter").dropna(subset="p"),
        verdicts or [f"No main effect or interaction has an adjusted p below 0.05{where}."],
        notes=[note],
    )

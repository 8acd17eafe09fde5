"""The store's layout as a page, read off small results from every engine and selector."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from cohortfit._base.results import FORMAT_VERSION
from cohortfit.analyses.selection.compare import compare
from cohortfit.fitting.assembly import fit
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.simulation import simulate
from cohortfit.registry import catalogue, get, registry
from cohortfit.stores.archive import datasets_of

TYPES = {"b": "Boolean", "i": "integer", "u": "integer", "f": "real"}


def layout() -> str:
    """Markdown that names and describes every variable."""
    groups: dict[str, dict[Any, list[str]]] = defaultdict(lambda: defaultdict(list))
    for maker, result in _samples():
        for path, dataset in datasets_of(result).items():
            for name, variable in dataset.items():
                if path != "/cohort":
                    title = f"`{result.attrs['kind']}`, group `{path}`"
                    groups[title][_row(name, variable)].append(maker)
    introduction = Path(__file__).with_suffix(".md").read_text("utf-8")
    tables = "".join(_table(title, rows) for title, rows in groups.items())
    return f"# Store layout, format {FORMAT_VERSION}\n\n{introduction}{tables}"


def _samples() -> Iterator[tuple[str, Any]]:
    models = get("task", catalogue("task")[0]["name"]).standard_models[:2]
    spread, free = np.linspace(-0.5, 0.5, 6), Blueprint.of(models[0]).free
    values = {name: each.natural(each.prior.mean + spread) for name, each in free.items()}
    cohort = simulate(models[0], values, trials=60)
    yield "read, simulate", cohort[["row_size", "row_start"]]
    for name in sorted(registry().objects["engine"]):
        yield name, fit(cohort, models[0], engine=name, threads=1)
    cohort["group"] = "subject", np.array(list("aaabbb"), object)
    yield "predictors", fit(cohort, models[0], predictors="~ group")
    fits = [fit(cohort, model, keep="group") for model in models]
    for name, selector in sorted(registry().objects["selector"].items()):
        given = {"first": fits, "second": fits} if selector.wants("takes_conditions") else fits
        yield name, compare(given, name, by="group" if selector.wants("takes_groups") else None)


def _row(name: Any, variable: xr.DataArray) -> tuple[str, ...]:
    about = variable.attrs
    notes = [f"{key}: {about[key]}" for key in ("scale", "better") if key in about]
    meaning = about["long_name"] + (f" ({'; '.join(notes)})" if notes else "")
    dims = ", ".join(map(str, variable.dims))
    return str(name), dims, TYPES.get(variable.dtype.kind, "text"), meaning.replace("|", r"\|")


def _table(title: str, rows: dict[Any, list[str]]) -> str:
    lines = [
        f"| `{name}` | {' | '.join(rest)} | {', '.join(makers)} |"
        for (name, *rest), makers in sorted(rows.items())
    ]
    header = "| Variable | Dimensions | Type | Meaning | From |\n|---|---|---|---|---|"
    return "\n".join([f"\n## {title}\n", header, *lines, ""])

"""The store's layout as a page, read off small results from every engine and selector."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import cohortfit as cf
from cohortfit._base.results import FORMAT_VERSION
from cohortfit.stores.archive import datasets_of

MODELS = ("gonogo.rw", "gonogo.noise")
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
    rates = np.linspace(0.1, 0.6, 6)
    cohort = cf.simulate(MODELS[0], {"learning_rate": rates, "sensitivity": 3}, trials=60)
    yield "read, simulate", cohort[["row_size", "row_start"]]
    for name in sorted(entry["name"] for entry in cf.catalogue("engine")):
        yield name, cf.fit(cohort, MODELS[0], engine=name, threads=1)
    cohort["group"] = "subject", np.array(list("aaabbb"), object)
    yield "predictors", cf.fit(cohort, MODELS[0], engine="em-laplace", predictors="~ group")
    fits = [cf.fit(cohort, model, engine="em-laplace", keep="group") for model in MODELS]
    for name in sorted(entry["name"] for entry in cf.catalogue("selector")):
        traits = cf.get("selector", name).options
        given = {"first": fits, "second": fits} if hasattr(traits, "takes_conditions") else fits
        by = "group" if hasattr(traits, "takes_groups") else None
        yield name, cf.compare(given, name, by=by)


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

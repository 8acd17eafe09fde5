"""What a run of a study did, and what its stores say."""

import json
from dataclasses import replace

import xarray as xr

from cohortfit.presentation import Section, summarise
from cohortfit.stores import load


def sections(result: xr.Dataset) -> list[Section]:
    """The analyses or, in a study without any, the fits."""
    frame, fits = result[["path", "action"]].to_dataframe(), json.loads(result.attrs["fits"])
    shown = frame["path"].drop(fits if len(frame) > len(fits) else [])
    found = [
        replace(section, title=f"{name}: {section.title}")
        for name, path in shown.items()
        for section in summarise(load(path))
    ]
    views = json.loads(result.attrs["views"])
    notes = [f"Also written to {result.attrs['folder']}: {', '.join(views)}."] if views else []
    return [*found, Section(result.attrs["description"] or "Stores", frame, notes=notes)]

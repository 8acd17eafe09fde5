"""The way from the files to the analysed sample."""

import json
from itertools import pairwise

import pandas as pd
import xarray as xr

from cohortfit._base.names import listed
from cohortfit.data.record import flow, record_of
from cohortfit.display.sections import Section

TITLE = "From the files to the sample"
NAMED = 30  # subjects to name for one rule


def sections(cohort: xr.Dataset) -> list[Section]:
    """Nothing, for a cohort that was neither read nor screened."""
    if "record" not in cohort.attrs:
        return []
    record, steps = record_of(cohort), flow(cohort)
    notes = [
        f"{step}: {listed(ids, NAMED)}."
        for step, ids in zip(steps["step"], steps.pop("excluded"), strict=True)
        if ids
    ]
    if record.reading:
        notes.append(f"Read with {json.dumps(record.reading, ensure_ascii=False)}.")
    steps = steps.drop(columns=[n for n in ("unscored", "subjects_removed") if not steps[n].any()])
    table = steps.rename(columns=lambda name: name.replace("_", " "))
    table = table.apply(lambda each: each.astype(object).fillna("") if each.hasnans else each)
    return [Section(TITLE, table, notes=notes)]


def files(cohort: xr.Dataset) -> list[Section]:
    table = pd.DataFrame(record_of(cohort).files.items(), columns=["file", "SHA-256"])
    return [Section("Source files", table)] if len(table) else []


def methods(cohort: xr.Dataset) -> str:
    """What the exclusion rules did, in a sentence or two."""
    steps = record_of(cohort).steps
    pairs = [(before, step) for before, step in pairwise(steps) if step.rule]
    out = [
        f"{step.description[0].lower()}{step.description[1:]} ({before.subjects - step.subjects:,})"
        for before, step in pairs
        if before.subjects and step.subjects and not step.rule.startswith("unscored")
    ]
    text = (
        f" Of {pairs[0][0].subjects:,} subjects, these were excluded: {'; '.join(out)}."
        if out
        else ""
    )
    for before, step in pairs:
        if condition := step.rule.partition("unscored: ")[2]:
            count = step.unscored - before.unscored
            text += f" Trials with {condition} ({count:,}) were learnt from but not scored."
    return text

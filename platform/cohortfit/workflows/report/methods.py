"""The methods, in words that a paper could use, from what the stores record."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from cohortfit._base.names import listed
from cohortfit.data.cohort import task_of
from cohortfit.display import sample
from cohortfit.display.methods import aside, cited, settings_text
from cohortfit.fitting.view import Fit
from cohortfit.workflows.report.contents import Contents
from cohortfit.workflows.summaries import analysis_of


def methods(contents: Contents) -> list[str]:
    """Paragraphs: one for each set of fits, one for the other analyses, one for the software."""
    alike = defaultdict(list)
    for fit in (Fit.of(entry.result) for entry in contents.of("fit")):
        alike[_data(fit), _fitting(fit)].append(fit)
    paragraphs = [f"{data} {_models(fits)} {how}" for (data, how), fits in alike.items()]
    results = [entry.result for entry in contents.entries]
    paragraphs.append(" ".join(dict.fromkeys(_analyses(results))))
    paragraphs += dict.fromkeys(_software(each) for each in results if "versions" in each.attrs)
    return [each for each in paragraphs if each]


def _data(fit: Fit) -> str:
    count, responses = fit.subjects.sizes["subject"], int(fit.subjects["response_count"].sum())
    size = f"{count:,} subjects ({responses:,} scored responses)"
    if not fit.has_trials:
        return f"The data are from {size}."
    task, origin = task_of(fit.cohort), "simulated, for" if fit.about() else "from"
    about = aside(task.description, task.citation)
    return (
        f"The data are {origin} {size} on the task {task.name}{about}.{sample.methods(fit.cohort)}"
    )


def _models(fits: list[Fit]) -> str:
    by_citation = defaultdict(list)
    for fit in fits:
        by_citation[fit.spec.citation].append(fit.model_name)
    named = [listed(names, len(names)) + aside(source) for source, names in by_citation.items()]
    return f"The model{'s were' if len(fits) > 1 else ' was'} {'; '.join(named)}."


def _fitting(fit: Fit) -> str:
    settings = settings_text(fit.options | {"seed": fit.attrs["seed"]})
    text = f"Fitting used the engine {cited('engine', fit.engine)}, with {settings}."
    if predictors := fit.predictors:
        formulas = {"every parameter": predictors} if isinstance(predictors, str) else predictors
        terms = "; ".join(f"{name} {formula}" for name, formula in formulas.items())
        text += f" The group prior had the predictors {terms}."
    return text


def _analyses(results: list[Any]) -> Iterator[str]:
    for result in results:
        if text := (maker := analysis_of(result)) and maker.methods:
            known = json.loads(result.attrs.get("options", "{}")) | result.attrs
            yield text(result) if callable(text) else text.format_map(known)


def _software(result: Any) -> str:
    versions = json.loads(result.attrs["versions"])
    return f"Software: {', '.join(f'{name} {number}' for name, number in versions.items())}."

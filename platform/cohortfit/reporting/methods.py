"""The methods, in words that a paper could use, from what the stores record."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from cohortfit.data.cohort import task_of
from cohortfit.presentation._checks import listed
from cohortfit.registry import registry
from cohortfit.reporting.contents import Contents
from cohortfit.selection.kinds import KINDS

RECOVERY = "was assessed by simulation (Wilson and Collins 2019, eLife 8:e49547; seed {seed})."
SENTENCES = {
    "generative_check": (
        "The task's summaries were set beside those of {replicates} free-running simulations of "
        "the fitted cohort (Palminteri, Wyart and Koechlin 2017, Trends Cogn Sci 21:425; seed "
        "{seed})."
    ),
    "link_check": "Predicted probabilities were compared with observed shares, in bins.",
    "overfitting_check": (
        "The fits were repeated without each subject's later trials (hold_out = {hold_out}), which "
        "were then predicted."
    ),
    "parameter_recovery": f"Parameter recovery {RECOVERY}",
    "model_recovery": f"Model recovery {RECOVERY}",
    "power": "Power was found from {replicates} simulated cohorts a size, for {criterion}.",
    "differing_parameters": (
        "Shared and separate group priors were compared over every subset of the parameters."
    ),
    "classification": "Subjects were classified by cross-validation, with a permutation test.",
    "classes": "Mixtures of group priors were fitted, and their number was chosen by evidence.",
    "sessions": "Sessions were contrasted within subjects, in one hierarchical model.",
    "reliability": "Retest correlations were estimated within the group prior of a joint model.",
    "joint_fit": (
        "Models were fitted jointly (Piray et al. 2019, PLoS Comput Biol 15:e1007043), with "
        "sampled evidence."
    ),
    "second_level": "Subjects' independent estimates were regressed on their covariates.",
}


def methods(contents: Contents) -> list[str]:
    """Paragraphs: one for each set of fits, one for the other analyses, one for the software."""
    alike = defaultdict(list)
    for entry in contents.of("fit"):
        alike[_data(entry.result), _fitting(entry.result)].append(entry.result)
    paragraphs = [f"{data} {_models(fits)} {how}" for (data, how), fits in alike.items()]
    results = [entry.result for entry in contents.entries]
    paragraphs.append(" ".join(dict.fromkeys(_analyses(results))))
    paragraphs += dict.fromkeys(_software(each) for each in results if "versions" in each.attrs)
    return [each for each in paragraphs if each]


def _data(fit: Any) -> str:
    subjects = fit["subjects"]
    size = f"{subjects.sizes['subject']:,} subjects ({int(subjects['response_count'].sum()):,} "
    if "cohort" not in fit.children:
        return f"The data are from {size}scored responses)."
    task, simulated = task_of(fit["cohort"]), "simulated" in fit["cohort"].attrs
    return (
        f"The data are {'simulated, for' if simulated else 'from'} {size}scored responses) on the "
        f"task {task.name}{_aside(task.description, task.citation)}."
    )


def _models(fits: list[Any]) -> str:
    by_citation = defaultdict(list)
    for fit in fits:
        by_citation[json.loads(fit.attrs["model_spec"]).get("citation")].append(fit.attrs["model"])
    named = [listed(names, len(names)) + _aside(cited) for cited, names in by_citation.items()]
    return f"The model{'s were' if len(fits) > 1 else ' was'} {'; '.join(named)}."


def _fitting(fit: Any) -> str:
    attrs = fit.attrs
    text = f"Fitting used the engine {_plugin('engine', attrs['engine'])}"
    text += f", with {_settings(json.loads(attrs['options']) | {'seed': attrs['seed']})}."
    if predictors := json.loads(attrs["predictors"]):
        formulas = predictors if isinstance(predictors, dict) else {"every parameter": predictors}
        terms = "; ".join(f"{name} {formula}" for name, formula in formulas.items())
        text += f" The group prior had the predictors {terms}."
    return text


def _analyses(results: list[Any]) -> Iterator[str]:
    for result in results:
        attrs = result.attrs
        if attrs.get("kind") == "comparison":
            evidence = KINDS[attrs["evidence"]].label if attrs["evidence"] in KINDS else "evidence"
            options = _settings(json.loads(attrs["options"]))
            yield (
                f"Models were compared on their {evidence} by the selector "
                f"{_plugin('selector', attrs['selector'])}{options and f', with {options}'}."
            )
        elif attrs.get("kind") in SENTENCES:
            yield SENTENCES[attrs["kind"]].format_map(attrs)


def _software(result: Any) -> str:
    versions = json.loads(result.attrs["versions"])
    return f"Software: {', '.join(f'{name} {number}' for name, number in versions.items())}."


def _plugin(kind: Any, name: str) -> str:
    found = registry().objects[kind].get(name)
    return name + (_aside(found.citation) if found else "")


def _aside(*parts: str | None) -> str:
    return f" ({'; '.join(filter(None, parts))})" if any(parts) else ""


def _settings(options: dict[str, Any]) -> str:
    """What is too long to read, such as a whole prior, stays in the store."""
    texts = {name: str(value) for name, value in options.items() if value not in (None, {}, [])}
    return ", ".join(f"{n} = {t if len(t) < 120 else 'as stored'}" for n, t in texts.items())

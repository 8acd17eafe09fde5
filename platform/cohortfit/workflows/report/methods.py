"""The methods, in words that a paper could use, from what the stores record."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cohortfit._base.names import listed
from cohortfit.data.cohort import task_of
from cohortfit.display import sample
from cohortfit.display.methods import aside, cited, predictors_text, settings_text
from cohortfit.fitting.view import Fit
from cohortfit.specs.link import LinkSpec
from cohortfit.specs.model import ModelSpec
from cohortfit.specs.parameter import Parameter, plain_name
from cohortfit.workflows.report.contents import Contents, Item
from cohortfit.workflows.summaries import analysis_of

TRANSFORMS = {"none": "none", "log": "logarithm", "logit": "logit"}


@dataclass(frozen=True)
class Passage:
    """A paragraph, with any heading before it and any equations or table after it."""

    text: str
    heading: str = ""
    equations: tuple[str, ...] = ()
    table: pd.DataFrame | None = None


def methods(contents: Contents) -> list[Passage]:
    """Each study's sample, and then whatever the studies share, said once."""
    fits = [(each, Fit.of(each.result)) for each in contents.of("fit")]
    samples = {each.study: _sample(fit) for each, fit in reversed(fits)}
    results = [each.result for each in contents.items]
    parts = {
        "Sample": [
            Passage(f"{study}{study and ': '}{samples[study]}") for study in sorted(samples)
        ],
        "Models": list(_models([fit for _, fit in fits])),
        "Fitting": list(_fitting(fits)),
        "Analyses": [Passage(text) for text in dict.fromkeys(_analyses(results))],
        "Software": [
            Passage(t)
            for t in dict.fromkeys(_software(r) for r in results if "versions" in r.attrs)
        ],
    }
    return [
        replace(passage, heading="" if k else heading)
        for heading, passages in parts.items()
        for k, passage in enumerate(passages)
    ]


def _sample(fit: Fit) -> str:
    count, responses = fit.subjects.sizes["subject"], int(fit.subjects["response_count"].sum())
    size = f"{count:,} subjects ({responses:,} scored responses)"
    if not fit.has_trials:
        return f"The data are from {size}."
    task, origin = task_of(fit.cohort), "simulated, for" if fit.about() else "from"
    about = aside(task.description, task.citation)
    return (
        f"The data are {origin} {size} on the task {task.name}{about}.{sample.methods(fit.cohort)}"
    )


def _models(fits: list[Fit]) -> Iterator[Passage]:
    """Variants of one model follow its equations, and share its table of parameters."""
    families: dict[Any, dict[str, Fit]] = defaultdict(dict)
    for fit in sorted(fits, key=lambda fit: -len(fit.parameters)):
        families[_equations(fit.spec) or fit.model_name].setdefault(fit.model_name, fit)
    for family in families.values():
        first = next(iter(family.values())).spec
        names = listed(family, len(family))
        several = f"The models {names} share" if len(family) > 1 else f"The model {names} has"
        sources = aside(*dict.fromkeys(fit.spec.citation for fit in family.values()))
        if equations := _equations(first):
            yield Passage(
                f"{several} these equations{sources}.",
                equations=equations,
            )
        for fit in family.values():
            yield Passage(_variant(fit, cite=not equations))
        yield _parameters(list(family.values()))


def _equations(spec: ModelSpec) -> tuple[str, ...]:
    """Those of a model of several tasks are its parts', with what each part changes."""
    lines = spec.equations.splitlines()
    for part in (each for each in spec.parts if each.equations):
        lines += [f"In {part.task}, by {part.name}:", *_equations(part), *_changes(part)]
    return tuple(lines)


def _changes(spec: ModelSpec) -> list[str]:
    renamed = [f"{old} is called {new}" for old, new in spec.variation.rename.items()]
    return renamed + spec.variation.phrases()


def _variant(fit: Fit, cite: bool) -> str:
    spec, changes = fit.spec, _changes(fit.spec)
    rules = dict.fromkeys(_rule(link) for link in spec.links)
    about = aside(spec.description, spec.citation if cite else "")
    text = f"{spec.name}{about} has {len(fit.parameters)} free parameters."
    text += f" In it, {listed(changes, len(changes))}." if changes else ""
    return f"{text} Responses follow {listed(rules, len(rules))}."


def _rule(link: LinkSpec) -> str:
    return f"the {link.name} link{aside(link.equations or link.description, link.citation)}"


def _parameters(fits: list[Fit]) -> Passage:
    rows: dict[tuple[str, ...], None] = {}
    for fit in fits:
        for name, parameter in fit.parameters.items():
            row = (plain_name(name), parameter.description, _range(parameter))
            rows[(*row, TRANSFORMS[parameter.transform], _prior(fit, name))] = None
    table = pd.DataFrame(
        list(rows), columns=["parameter", "meaning", "range", "transform", "prior"]
    )
    return Passage(
        "Parameters were fitted after these transforms, and under these priors.", table=table
    )


def _range(parameter: Parameter) -> str:
    return " to ".join(f"{end:g}".replace("inf", "∞") for end in parameter.bounds)


def _prior(fit: Fit, name: str) -> str:
    """The prior that shaped the estimates, and not one that only started a search."""
    parameter, stated = fit.parameters[name], fit.stated_priors
    if own := stated.get(name, stated.get(plain_name(name))):
        return f"{own}, before the transform"
    if "posterior" in fit.result.children:
        given = fit.options.get("hyperpriors", {})
        hyper = given.get(name, given.get(plain_name(name))) or parameter.hyperprior.model_dump()
        mean = "Normal({mean:g}, {sd:g})".format(**hyper["mean"])
        return f"Normal, with mean ~ {mean} and sd ~ half-Normal({hyper['sd_scale']:g})"
    if fit.is_hierarchical:
        return "Normal, as given" if fit.prior_was_given else "Normal, fitted to the cohort"
    declared = f"Normal({parameter.prior.mean:g}, {parameter.prior.sd:g})"
    return declared if "free_energy" in fit.subjects else "none"


def _fitting(fits: list[tuple[Item, Fit]]) -> Iterator[Passage]:
    ways: dict[str, dict[str, None]] = defaultdict(dict)
    for item, fit in fits:
        ways[_how(fit)][item.name or fit.model_name] = None
    for how, names in ways.items():
        who = (
            "Every model was"
            if len(ways) == 1
            else f"{listed(names, len(names))} {'were' if len(names) > 1 else 'was'}"
        )
        yield Passage(f"{who} fitted {how}")
    if hierarchical := [(item, fit) for item, fit in fits if fit.is_hierarchical]:
        yield Passage(_group_priors(hierarchical))


def _group_priors(fits: list[tuple[Item, Fit]]) -> str:
    """What they came to hold, since an engine may choose."""
    correlated, apart = [], []
    for item, fit in fits:
        names, covariance = list(fit.parameters), fit.group["covariance"].values
        pairs = [f"{names[i]} with {names[j]}" for i, j in np.argwhere(np.triu(covariance, 1))]
        who = f"{item.study}/" * bool(item.study) + (item.name or fit.model_name)
        every = len(pairs) == math.comb(len(names), 2) > 1
        correlated += [f"{who} ({'all pairs' if every else ', '.join(pairs)})"] * bool(pairs)
        apart += [who] * ("sd_coefficient" in fit.group)
    text = "Parameters were uncorrelated between subjects"
    text += f", except in {listed(correlated, len(correlated))}." if correlated else "."
    return text + f" Groups had their own spreads in {listed(apart, len(apart))}." * bool(apart)


def _how(fit: Fit) -> str:
    options = {
        name: value for name, value in fit.options.items() if name not in ("priors", "hyperpriors")
    }
    settings = settings_text("engine", fit.engine, options | {"seed": fit.attrs["seed"]})
    text = f"by the engine {cited('engine', fit.engine)}, with {settings}."
    if "posterior" in fit.result.children:
        sizes = fit.result["posterior"].sizes
        text += f" It kept {sizes['draw']:,} draws from each of {sizes['chain']} chains."
    if predictors := fit.predictors:
        text += f" {predictors_text(predictors, 'parameter')}"
    if predictors and "coefficient_p_adjusted" in fit.group:
        text += " Their effects had t tests, adjusted over parameters by Holm's method."
    return text


def _analyses(results: list[Any]) -> Iterator[str]:
    for result in results:
        if text := (maker := analysis_of(result)) and maker.methods:
            known = json.loads(result.attrs.get("options", "{}")) | result.attrs
            yield text(result) if callable(text) else text.format_map(known)


def _software(result: Any) -> str:
    versions = [f"{name} {number}" for name, number in json.loads(result.attrs["versions"]).items()]
    return f"The analyses used {versions[0]}, with {listed(versions[1:], len(versions))}."

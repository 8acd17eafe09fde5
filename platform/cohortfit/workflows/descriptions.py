"""A registered plugin, described."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from cohortfit._base.errors import Error, unknown
from cohortfit.analyses.signature import arguments
from cohortfit.display.sections import Section
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.registry import catalogue, get
from cohortfit.registry.discovery import plural
from cohortfit.specs.link import LinkSpec
from cohortfit.specs.parameter import Parameter
from cohortfit.specs.stage import Stage
from cohortfit.specs.task import TaskSpec


def describe(name: str) -> list[dict[str, Any]]:
    """Everything of that name, as data."""
    return [entry | _data(entry["kind"], each) for entry, each in _named(name)]


def sections_of(name: str) -> list[Section]:
    """Everything of that name, for a reader."""
    found = []
    for entry, each in _named(name):
        notes = [each.description, each.citation, f"Provided by {entry['provider']}."]
        found.append(Section(f"{entry['kind']} {name}", notes=list(filter(None, notes))))
        found += DETAILS.get(entry["kind"], _options)(each)
    return [section for section in found if section.table is None or len(section.table)]


def listing(kind: str | None) -> list[Section]:
    entries = pd.DataFrame(catalogue(kind), columns=["kind", "name", "description"])
    kinds = entries.groupby("kind", sort=False)[["name", "description"]]
    return [Section(plural(str(name)), rows) for name, rows in kinds]


def _named(name: str) -> list[tuple[dict[str, Any], Any]]:
    entries: list[dict[str, Any]] = catalogue()
    spellings = (name, name.replace("-", "_"))  # an analysis's command has hyphens
    if found := [(e, get(e["kind"], e["name"])) for e in entries if e["name"] in spellings]:
        return found
    if os.path.isdir(name):  # noqa: PTH112 (never raises)
        raise Error(f"{name} is a folder. Name one of its stores, which `cohortfit index` lists.")
    raise Error(unknown("store or name", name, (entry["name"] for entry in entries)))


def _data(kind: str, each: Any) -> dict[str, Any]:
    if kind == "model":
        blueprint = Blueprint.of(each)
        return blueprint.spec().model_dump() | {"free_parameters": list(blueprint.free)}
    if kind in ("task", "link"):
        return each.model_dump(include=set((TaskSpec if kind == "task" else LinkSpec).model_fields))
    if kind == "analysis":
        return {"section": each.section, "options": {a.name: a.help for a in arguments(each.run)}}
    if kind == "reader":
        return {"suffixes": each.suffixes}
    return {"citation": each.citation, "options": each.options.model_json_schema()}


def _task(task: Any) -> list[Section]:
    roles = {
        "input": task.inputs,
        "response": task.responses,
        "outcome": task.outcomes,
        "setting": task.settings,
    }
    rows = [
        {
            "column": f"{name}_1, {name}_2..." if getattr(column, "per", None) else name,
            "role": role if column.required and role != "setting" else f"optional {role}",
            "values": _allowed(column),
            "also read as": ", ".join(column.aliases),
            "description": column.description,
        }
        for role, columns in roles.items()
        for name, column in columns.items()
    ]
    notes = [
        f"Trials are ordered by: {', '.join(task.order)}.",
        f"Learning starts afresh with each: {', '.join(task.resets) or 'subject'}.",
        *(rule for stage in task.stages for rule in _rules(stage)),
        *["A trial that lacks any response or time is left out whole."] * task.whole_trials,
        f"Standard models: {', '.join(task.standard_models) or 'none'}.",
    ]
    return [Section("Columns, besides subject", pd.DataFrame(rows), notes=notes)]


def _rules(stage: Stage) -> Iterator[str]:
    if stage.asked:
        yield f"{stage.name} is asked for only where {stage.asked} says so."
    if stage.deadline:
        yield f"A blank {stage.name} means that the deadline ({stage.deadline}) was missed."
    if stage.no_go is not None:
        yield f"{stage.name} = {stage.no_go} is made by not responding, and has no time."
    if stage.repeats:
        most = f", up to {stage.limit}" if stage.limit else ""
        yield f"{stage.name} counts the decisions to go on{most}."


def _allowed(column: Any) -> str:
    if codes := getattr(column, "codes", ()) or getattr(column, "values", ()):
        return ", ".join(code if isinstance(code, str) else f"{code:g}" for code in codes)
    if column.kind == "number":
        return _range(column)
    return f"1 to the number of {column.dimension}s" if column.kind == "index" else "any label"


def _range(each: Any) -> str:
    ends = {"from": each.lower, "up to": each.upper}
    return " ".join(f"{word} {end:g}" for word, end in ends.items() if end is not None) or "any"


def _model(model: Any) -> list[Section]:
    blueprint, variation = Blueprint.of(model), model.variation
    notes = [
        *(
            f"Task: {part.task.name}. Link: {', '.join(link.name for link in part.links)}."
            for part in blueprint.parts.values()
        ),
        *(f"{phrase}." for phrase in variation.phrases()),
        *(f"The model sets {name} on each trial." for name in model.link_parameters),
        *(f"It also reads the column {name}." for name in model.inputs),
        *["It learns from trials without a response too."] * bool(model.missed),
        *[f"Its likelihood is estimated with {model.particles} particles."] * blueprint.noisy,
    ]
    states = [
        {
            "name": n,
            "kind": s.kind,
            "shape": " x ".join(map(str, s.shape)),
            "meaning": s.description,
        }
        for n, s in model.state.items()
    ]
    return [
        _parameters(blueprint.free),
        Section("State", pd.DataFrame(states)),
        Section("Structure", notes=notes),
    ]


def _parameters(parameters: Mapping[str, Parameter]) -> Section:
    rows = [
        {
            "name": name,
            "range": _range(each),
            "transform": each.transform,
            "prior, unconstrained": f"Normal({each.prior.mean:g}, {each.prior.sd:g})",
            "meaning": each.description,
        }
        for name, each in parameters.items()
    ]
    return Section("Parameters", pd.DataFrame(rows))


def _link(link: Any) -> list[Section]:
    notes = [f"It observes a {link.observes.replace('_', ' ')}."]
    return [_parameters(link.parameters), Section("Response", notes=notes)]


def _options(method: Any) -> list[Section]:
    rows = [
        {
            "name": name,
            "default": "required"
            if field.is_required()
            else str(field.get_default(call_default_factory=True)),
            "meaning": " ".join((field.description or "").split()),
        }
        for name, field in method.options.model_fields.items()
    ]
    return [Section("Options", pd.DataFrame(rows))]


def _reader(reader: Any) -> list[Section]:
    return [Section("Files", notes=[", ".join(reader.suffixes) or "Any that it recognises."])]


def _analysis(analysis: Any) -> list[Section]:
    rows = [{"name": each.name, "meaning": each.help} for each in arguments(analysis.run)]
    notes = [f"In a study file: [{analysis.section}.NAME]."] if analysis.section else []
    return [Section("Arguments", pd.DataFrame(rows), notes=notes)]


DETAILS = {"task": _task, "model": _model, "link": _link, "reader": _reader, "analysis": _analysis}

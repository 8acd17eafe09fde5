"""Phrases for a methods section."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from cohortfit.registry import of_kind


def cited(kind: Any, name: str) -> str:
    """A plugin's name, with what it is and where it comes from if it is installed."""
    found = {each.name: each for each in of_kind(kind)}.get(name)
    return name + (
        aside(found.description.removesuffix(" (the default)"), found.citation) if found else ""
    )


def aside(*parts: str | None) -> str:
    return f" ({'; '.join(filter(None, parts))})" if any(parts) else ""


def settings_text(kind: Any, name: str, options: dict[str, Any]) -> str:
    """The seed, and the options that are not the plugin's defaults. Long ones stay in the store."""
    found = {each.name: each for each in of_kind(kind)}.get(name)
    fields = found.options.model_fields if found else {}
    usual = {
        n: to_jsonable_python(f.get_default(call_default_factory=True), fallback=repr)
        for n, f in fields.items()
    }
    texts = {
        option: str(value)
        for option, value in options.items()
        if value not in (None, {}, []) and (option == "seed" or value != usual.get(option))
    }
    own = [
        f"{option} = {text if len(text) < 120 else 'as stored'}" for option, text in texts.items()
    ]
    return ", ".join(own if len(own) > ("seed" in texts) else ["its default settings", *own])


def predictors_text(predictors: str | Mapping[str, str], noun: str) -> str:
    formulas = {f"every {noun}": predictors} if isinstance(predictors, str) else predictors
    parts = [f"{name} depended on {each.lstrip('~ ')}" for name, each in formulas.items()]
    return f"The group's mean of {'; that of '.join(parts)}."

"""NAME=VALUE, as it is typed on a command line."""

import json
from collections.abc import Iterable
from typing import Any

from cohortfit._base.errors import Error


def pairs(texts: Iterable[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise Error(f"Expected NAME=VALUE, not {text!r}.")
        if found.setdefault(name, value) != value:
            raise Error(f"{name!r} is given two values: {found[name]!r} and {value!r}.")
    return found


def typed(text: str) -> Any:
    """JSON if it reads as JSON, and otherwise text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def typed_pairs(texts: Iterable[str] | None) -> dict[str, Any]:
    return {name.replace("-", "_"): typed(value) for name, value in pairs(texts).items()}


def listed_pairs(texts: Iterable[str] | None) -> dict[str, list[str]]:
    return {name: [v.strip() for v in value.split(",")] for name, value in pairs(texts).items()}


def predictors_from(texts: Iterable[str] | None) -> str | dict[str, str] | None:
    """One formula for every parameter, or one for each parameter that is named before a `~`."""
    parts = [text.rpartition("~") for text in texts or ()]
    formulas = {name.strip(): f"~ {terms.strip()}" for name, _, terms in parts}
    if len(formulas) < len(parts) or ("" in formulas and len(parts) > 1):
        raise Error("Give one formula for all parameters, or one for each that you name.")
    return formulas.get("", formulas) or None

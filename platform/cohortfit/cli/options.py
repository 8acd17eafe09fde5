"""Options that say how to fit."""

import json
from contextlib import suppress
from typing import Annotated, Any

import typer

from cohortfit._base.errors import Error

Texts = list[str] | None
Models = Annotated[
    Texts, typer.Option("--model", help="Repeatable. By default, the task's standard set.")
]
EngineName = Annotated[str, typer.Option("--engine", help="See `cohortfit list engines`.")]
EngineOptions = Annotated[
    Texts,
    typer.Option("--option", metavar="NAME=VALUE", help="See `cohortfit show ENGINE`. Repeatable."),
]
PredictorTexts = Annotated[
    Texts,
    typer.Option(
        "--predictors",
        metavar="[PARAMETER] ~ FORMULA",
        help="Covariates in the group prior: '~ group + age', or 'pavlovian ~ group'. Repeatable.",
    ),
]
Keep = Annotated[
    Texts, typer.Option("--keep", metavar="COLUMN", help="Archive this column too. Repeatable.")
]


def named_values(texts: Texts) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is JSON if it reads as JSON, and otherwise text."""
    values: dict[str, Any] = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise Error(f"Expected NAME=VALUE, not {text!r}.")
        key = name.strip().replace("-", "_")
        values[key] = value
        with suppress(ValueError):
            values[key] = json.loads(value)
    return values


def predictors_from(texts: Texts) -> str | dict[str, str] | None:
    """One formula for every parameter, or one for each parameter that is named before a `~`."""
    parts = [text.rpartition("~") for text in texts or ()]
    formulas = {name.strip(): f"~ {terms.strip()}" for name, _, terms in parts}
    if len(formulas) < len(parts) or ("" in formulas and len(parts) > 1):
        raise Error("Give one formula for all parameters, or one for each that you name.")
    return formulas.get("", formulas) or None

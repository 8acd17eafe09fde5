"""Options that bring in a lab's own code, or vary a model without any."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cohortfit.cli.options import Texts

if TYPE_CHECKING:
    from cohortfit.specs.model import Model


def _load(files: list[Path] | None) -> list[Path] | None:
    if files:
        from cohortfit.registry import register

        register(*files)
    return files


def _change(flag: str, form: str, meaning: str) -> Any:
    return typer.Option(flag, metavar=form, help=f"{meaning} Repeatable.")


Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", help="A Python file of plugins. Repeatable.", callback=_load),
]
Fix = Annotated[Texts, _change("--fix", "PARAMETER=VALUE", "Hold a parameter at a value.")]
Tie = Annotated[Texts, _change("--tie", "PARAMETER=OTHER", "Give a parameter another's value.")]
Split = Annotated[
    Texts, _change("--split", "PARAMETER=COLUMN", "Fit a value for each level of a trial column.")
]
Bound = Annotated[
    Texts, _change("--bound", "PARAMETER=LOWER,UPPER", "A new range. Leave an open end blank.")
]
Prior = Annotated[
    Texts, _change("--prior", "PARAMETER=MEAN,SD", "A Gaussian prior, on the unconstrained scale.")
]
LinkOption = Annotated[
    str | None, typer.Option("--link", metavar="LINK", help="The response rule to use instead.")
]


def varied(
    models: "Iterable[str | Model]",
    fix: Texts = None,
    tie: Texts = None,
    split: Texts = None,
    bound: Texts = None,
    prior: Texts = None,
    link: str | None = None,
) -> "list[Model]":
    """Each model with the changes that the options ask for, all checked before any is fitted."""
    from cohortfit.kernel.blueprint import Blueprint
    from cohortfit.registry import get
    from cohortfit.specs.variation import parse

    given = {"fix": fix, "tie": tie, "split": split, "bound": bound, "prior": prior}
    given["link"] = None if link is None else [link]
    changes = parse((kind, text) for kind, texts in given.items() for text in texts or ())
    found = [get("model", model) for model in models]
    return [Blueprint.of(m.variant(**changes) if changes else m).model for m in found]

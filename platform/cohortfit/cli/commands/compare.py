from pathlib import Path
from typing import Annotated, Any

import typer

from cohortfit._base.errors import Error
from cohortfit.cli.options import Texts
from cohortfit.cli.output import Json, Out, deliver
from cohortfit.cli.plugins import Plugins


def _option(meaning: str, form: str | None = None) -> Any:
    return typer.Option(help=meaning, metavar=form)


def command(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="STORE...",
            help="Fits, a folder of them, or a table of log evidences (CSV, workbook or .mat). "
            "NAME=STORE names a model, and NAME=FOLDER a session or condition.",
        ),
    ],
    selector: Annotated[
        str | None,
        _option("rfx (the default), ffx, between-groups, between-conditions or frequentist."),
    ] = None,
    evidence: Annotated[
        str | None, _option("integrated, loo, laplace, free-energy, bic, aic, ibic or ilap.")
    ] = None,
    method: Annotated[str | None, _option("exact (the default) or variational.")] = None,
    prior_count: Annotated[float | None, _option("1 by default, as in SPM. VBA uses 1/K.")] = None,
    family: Annotated[Texts, _option("A family of models. Repeatable.", "NAME=MODEL,...")] = None,
    by: Annotated[str | None, _option("The covariate that holds each subject's group.")] = None,
    subjects: Annotated[Path | None, _option("A table in which to find that covariate.")] = None,
    factor: Annotated[
        Texts,
        _option("A factor's level in each condition, in order. Repeatable.", "NAME=LEVEL,..."),
    ] = None,
    model: Annotated[Texts, _option("Compare only these models. Repeatable.")] = None,
    exclude: Annotated[Texts, _option("Leave out a subject. Repeatable.", "SUBJECT")] = None,
    variable: Annotated[str | None, _option("The matrix to read from a .mat file.")] = None,
    rows: Annotated[str | None, _option("What that matrix's rows are: subject or model.")] = None,
    seed: Annotated[int | None, _option("The same seed gives the same numbers.")] = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Compare models, across one group or between groups or sessions."""
    import cohortfit as cf

    options: dict[str, Any] = {
        **{"method": method, "prior_count": prior_count, "seed": seed, "evidence": evidence},
        **{"families": _lists(family), "factors": _lists(factor), "by": by, "subjects": subjects},
        **{"models": model, "exclude": exclude, "variable": variable, "rows": rows},
    }
    given = {name: value for name, value in options.items() if value is not None}
    named = any("=" in each and not Path(each).exists() for each in sources)
    result = cf.compare(_pairs(sources) if named else sources, selector, **given)
    deliver(result, out, as_json)


def _pairs(texts: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name and equals) or name in pairs:
            raise Error(f"Expected NAME=VALUE, with a name of its own, but got {text!r}.")
        pairs[name] = value
    return pairs


def _lists(texts: Texts) -> dict[str, list[str]] | None:
    if not texts:
        return None
    return {name: [v.strip() for v in value.split(",")] for name, value in _pairs(texts).items()}

"""Results on stdout, as tables or as JSON."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cohortfit.display.sections import Section


def print_result(result: Any, as_json: bool = False) -> None:
    from cohortfit.workflows.summaries import summarise

    if as_json:
        print_json(plain(result))
    else:
        print_sections(summarise(result))


def deliver(result: Any, out: Path | None, as_json: bool, replace: bool) -> None:
    """Printed first: a path that cannot be written must not cost a long run its answer."""
    print_result(result, as_json)
    if out:
        from cohortfit.stores.saving import save

        save(result, out, replace=replace)


def print_fits(fits: list[Any], comparison: Any, out: object, as_json: bool = False) -> None:
    """The best fit in full, the others' warnings, and last of all the comparison."""
    from cohortfit.display.fit import cautions
    from cohortfit.display.sections import Section
    from cohortfit.fitting.view import Fit
    from cohortfit.workflows.summaries import summarise

    if as_json:
        named = {fit.attrs["model"]: plain(fit) for fit in fits}
        print_json({"fits": named, "comparison": None if comparison is None else plain(comparison)})
        return
    best, *rest = sorted(map(Fit.of, fits), key=lambda fit: fit.deviance)
    sections = summarise(best.result)
    if others := [f"{fit.name}: {caution}" for fit in rest for caution in cautions(fit)]:
        sections.append(Section("The other fits", warnings=others))
    print_sections(sections + ([] if comparison is None else summarise(comparison)))
    print(f"Saved in {out}")


def print_sections(sections: "list[Section]") -> None:
    from cohortfit.display import terminal

    terminal.print_sections(sections)


def print_json(value: Any) -> None:
    from pydantic_core import to_json

    print(json.dumps(json.loads(to_json(value, inf_nan_mode="null")), indent=1))


def plain(result: Any) -> dict[str, Any]:
    """A result as nested mappings, keyed by its labels. Trials and posterior draws are left out."""
    values = {
        name: getattr(value, "tolist", lambda v=value: v)() for name, value in result.attrs.items()
    }
    for name, array in result.data_vars.items():
        if not {"obs", "draw"} & set(array.dims):
            values[name] = _nested(array.values.tolist(), [array[dim].values for dim in array.dims])
    for name, child in getattr(result, "children", {}).items():
        if name not in ("cohort", "probes"):
            values[name] = plain(child)
    return values


def _nested(values: Any, labels: list[Any]) -> Any:
    if not labels:
        return values
    return {
        str(key): _nested(each, labels[1:]) for key, each in zip(labels[0], values, strict=True)
    }

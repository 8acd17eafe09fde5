"""Keeps a result that its fits have outlived out of reports, exports and `show`."""

import json
import logging
from contextlib import suppress
from pathlib import Path

import numpy as np

from cohortfit._base.errors import Error, StoreError
from cohortfit.stores.finding import Found
from cohortfit.stores.lineage import Card, fits_in, why_outdated

COMPARISON, FIRST_RELEASE = "comparison", "0.1.0"
logger = logging.getLogger("cohortfit")


def current(found: list[Found]) -> list[Found]:
    """Without the stale stores of a folder. One that was asked for by name is an error."""
    kept = []
    for each in found:
        if not (reason := why_stale(each)):
            kept.append(each)
        elif each.folder and len(found) > 1:
            logger.warning("%s is left out, because %s.", each.path, reason)
        else:
            raise StoreError(
                f"{each.path} is out of date: {reason}. Make it again, or see it as it was with "
                "`cohortfit show --stale` or `cohortfit.load`."
            )
    if not kept:
        raise StoreError("Every store here is out of date. Make them again from their fits.")
    return kept


def why_stale(found: Found) -> str:
    with suppress(StoreError):  # whoever opens a damaged store will say so
        if not found.path or found.kind == "fit":
            return ""
        if "inputs" in found.card:
            return why_outdated(found.path, found.card)
        later = _fitted_by_a_later_release(found, found.path.parent)
        if found.kind == COMPARISON and (later or found.path.stem == COMPARISON):
            return _refitted_since(found)
        return f"{later[0]} has been fitted again" if later else ""
    return ""


def version_of(card: Card) -> str:
    return json.loads(card.get("versions", "{}")).get("cohortfit", "of unknown version")


def _fitted_by_a_later_release(found: Found, folder: Path) -> list[str]:
    """Release 0.1.0 recorded no inputs, but none of them can be a later release's fit."""
    if version_of(found.card) != FIRST_RELEASE:
        return []
    later = {e["model"] for e in fits_in(folder).values() if version_of(e) != FIRST_RELEASE}
    if not later:
        return []
    models = {found.card.get("model"), *getattr(found.load(), "indexes", {}).get("model", ())}
    return sorted(later & models)


def _refitted_since(found: Found) -> str:
    """A comparison without inputs is judged by its evidence."""
    from cohortfit.analyses.selection.evidence import evidence

    result = found.load()
    if result["log_evidence"].ndim > 2 or not found.path:
        return ""
    stores = {name: found.path.with_name(f"{name}.nc") for name in result["model"].values}
    if result.attrs["evidence"] == "given" or not all(path.exists() for path in stores.values()):
        return ""
    with suppress(Error, ValueError):
        now = evidence(
            stores, result.attrs["evidence"], exclude=json.loads(result.attrs["excluded"])
        )
        if np.allclose(now.values, result["log_evidence"].values, rtol=1e-9):
            return ""
    return "its models have been fitted again"

"""Keeps a result that its fits have outlived out of reports, exports and `show`."""

import json
import logging
from contextlib import suppress

import numpy as np

from cohortfit._base.errors import Error, StoreError
from cohortfit.stores.finding import Found
from cohortfit.stores.lineage import why_outdated

COMPARISON = "comparison"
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
        if found.path and "inputs" not in found.card and found.path.stem == COMPARISON:
            return _refitted_since(found)
        return why_outdated(found.path, found.card) if found.path else ""
    return ""


def _refitted_since(found: Found) -> str:
    """Release 0.1.0 recorded no inputs, so its `comparison.nc` is judged by its evidence."""
    from cohortfit.analyses.selection.evidence import evidence

    result = found.load()
    if found.kind != COMPARISON or result["log_evidence"].ndim > 2 or not found.path:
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

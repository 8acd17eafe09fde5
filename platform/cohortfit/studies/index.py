"""What a tree of stores holds, from the card at the end of each file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from cohortfit._base.errors import StoreError
from cohortfit._base.results import described, provenance
from cohortfit.stores.archive import card_of, check_format, datasets_of, load
from cohortfit.stores.files import PathLike, failing_to, find_stores
from cohortfit.stores.seal import read_card

TEXT = {
    "kind": "kind of result",
    "task": "task",
    "model": "name of the model",
    "definition": "digest of the model's code and variant",
    "engine": "engine",
    "predictors": "predictors in the group prior, as JSON",
    "responses": "digest of the scored trials: equal in fits of the same data",
    "problem": "why the store cannot be read",
}
NUMBERS = {
    "subjects": "number of subjects",
    "trials": "number of trials",
    "ibic": "integrated BIC, on the deviance scale: lower is better for the same responses",
}


def index_stores(folders: PathLike | Iterable[PathLike]) -> xr.Dataset:
    """List every store under some folders, without reading any one's trials or estimates.

    Returns
    -------
    xarray.Dataset
        Over `store`, the file's path. A file that cannot be read is listed, with its `problem`.
        Damage within the data shows only in `load` and `verify`.
    """
    paths = find_stores(folders)
    cards = [_card_or_problem(path) for path in paths]
    variables = {
        name: described("store", np.array([str(c.get(name, "")) for c in cards], object), meaning)
        for name, meaning in TEXT.items()
    } | {
        name: described("store", np.array([c.get(name) for c in cards], float), meaning)
        for name, meaning in NUMBERS.items()
    }
    stores = np.array([str(path) for path in paths], object)
    return xr.Dataset(variables, {"store": stores}, provenance("index"))


def card(path: Path) -> dict[str, Any]:
    """A store's description. Only one that has lost its seal is read in full."""
    with failing_to("read", path):
        found = read_card(path) or card_of(datasets_of(load(path)))
    check_format(found.get("format_version"), path)
    return found


def _card_or_problem(path: Path) -> dict[str, Any]:
    try:
        return card(path)
    except StoreError as error:
        return {"problem": str(error)}

"""Save a result as a store, and load it again."""

import hashlib
import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import netCDF4
import xarray as xr

from cohortfit._base.errors import StoreError, unknown
from cohortfit._base.names import one_or_more
from cohortfit._base.results import FORMAT_VERSION, Result, provenance
from cohortfit.data.cohort import as_node, covariate_names, from_node, only_covariates
from cohortfit.stores.files import PathLike, as_path, failing_to
from cohortfit.stores.netcdf import LOCK, groups, read_attributes, read_group, write_group
from cohortfit.stores.ownership import writing
from cohortfit.stores.seal import add_seal, checked_bytes, damaged

# A store under such a name would not open, and might take the place of somebody's data.
NOT_STORES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".mat", ".json", ".toml", ".html")

logger = logging.getLogger("cohortfit")


def save(
    result: Result, path: PathLike, *, keep: Iterable[str] = (), replace: bool = False
) -> Path:
    """Write a result as one netCDF4 file. A store that it displaces goes to ``.replaced/``.

    Parameters
    ----------
    result
        A cohort, a fit, a comparison or any other Dataset or DataTree.
    path
        The file, which by custom ends in ``.nc``. Missing folders are made.
    keep
        Covariates to archive with a fit, beyond those that it used. The others are left out,
        because exports often carry birth dates and worker ids.
    replace
        Displace even a file that cohortfit did not write.

    Returns
    -------
    pathlib.Path
        The file that was written.
    """
    if not isinstance(result, xr.Dataset | xr.DataTree):
        raise StoreError(
            f"Save a Dataset or a DataTree, not a {type(result).__name__}: `save(result, path)`."
        )
    if (suffix := as_path(path).suffix.lower()) in NOT_STORES:
        raise StoreError(
            f"Cannot write {path}: a store is netCDF, not {suffix}. End its name in .nc. "
            "`export` turns a store into tables."
        )
    datasets = _archived(result, one_or_more(keep))
    with writing(path, replace) as sibling:
        try:
            _write(datasets, sibling, tree=isinstance(result, xr.DataTree))
        except (RuntimeError, PermissionError):  # the sibling exists, so neither is the true cause
            raise StoreError(f"Cannot write {path}: the disk is full, or failing.") from None
        add_seal(sibling, card_of(datasets))
    return as_path(path)


def load(path: PathLike, *, trials: bool = True) -> Any:
    """The result in a store, once its checksum holds. No plugin is needed, and no code is run.

    Parameters
    ----------
    path
        A file from `save`.
    trials
        False leaves out a fit's `cohort`.

    Returns
    -------
    xarray.Dataset or xarray.DataTree
        As it was saved, wholly in memory.
    """
    result, sealed = read_store(as_path(path), trials)
    if not sealed:
        logger.warning("%s has lost its checksum, so another program may have changed it.", path)
    return result


def read_store(path: Path, trials: bool = True) -> tuple[Any, bool]:
    """The result, and whether its seal vouches for it."""
    try:
        with failing_to("read", path):
            data, sealed = checked_bytes(path)
        with LOCK, netCDF4.Dataset("store", memory=data) as file:
            check_format(file.__dict__.get("format_version"), path)
            wanted = [group for group in groups(file) if trials or group.path != "/cohort"]
            datasets = {group.path: read_group(group)[0] for group in wanted}
            tree = bool(file.groups) or read_attributes(file)[1].get("tree")
        return (xr.DataTree.from_dict(datasets) if tree else datasets["/"]), sealed
    except (OSError, RuntimeError, ValueError, TypeError, AttributeError) as error:
        raise damaged(path, error) from None


def check_format(version: Any, path: Path) -> None:
    if not str(version).isdecimal():
        raise StoreError(f"{path} is not a cohortfit store: it has no whole `format_version`.")
    if int(version) > FORMAT_VERSION:
        raise StoreError(
            f"{path} is in store format {version}, which is newer than this cohortfit reads "
            f"({FORMAT_VERSION}). Upgrade cohortfit to open it."
        )


def datasets_of(result: Result) -> dict[str, xr.Dataset]:
    """Each group by its path, with the coordinates that it inherits."""
    if isinstance(result, xr.Dataset):
        return {"/": result}
    return {
        "/" if path == "." else f"/{path}": node.to_dataset()
        for path, node in result.subtree_with_keys
    }


def card_of(datasets: dict[str, xr.Dataset]) -> dict[str, Any]:
    """What an index needs to know of a store: its short attributes and its sizes."""
    attributes = {"format_version": FORMAT_VERSION} | datasets["/"].attrs
    card: dict[str, Any] = {
        name: value
        for name, value in attributes.items()
        if isinstance(value, str | int | float) and len(str(value)) <= 1000
    }
    sizes = {dim: size for each in datasets.values() for dim, size in each.sizes.items()}
    card |= {"subjects": sizes.get("subject"), "trials": sizes.get("obs")}
    if "ibic" in datasets.get("/group", ()):
        card["ibic"] = float(datasets["/group"]["ibic"])
    if "fingerprint" in datasets.get("/subjects", ()):
        card["responses"] = digest(sorted(datasets["/subjects"]["fingerprint"].values.tolist()))
    return card


def digest(value: Any) -> str:
    """A short name for plain data. The order of a mapping's keys makes no difference."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def _archived(result: Result, keep: list[str]) -> dict[str, xr.Dataset]:
    """The groups to write. No fit among them holds a covariate that it neither used nor kept."""
    datasets = datasets_of(result)
    for path in list(datasets):
        trials = f"{path.rstrip('/')}/cohort"
        if trials in datasets and "used_covariates" in datasets[path].attrs:
            datasets[path], datasets[trials] = _trimmed(datasets[path], datasets[trials], keep)
    return datasets


def _trimmed(root: xr.Dataset, node: xr.Dataset, keep: list[str]) -> tuple[xr.Dataset, xr.Dataset]:
    """A fit records what `keep` adds, so that a later save keeps it too."""
    cohort, used = from_node(node), json.loads(root.attrs["used_covariates"])
    for name in keep:
        if name not in cohort.data_vars:
            raise StoreError(
                unknown("column", name, map(str, cohort.data_vars))
                + " To keep a trial column, name it in `fit(..., keep=...)`."
            )
    if more := [name for name in covariate_names(cohort) if name in keep and name not in used]:
        root = root.assign_attrs(used_covariates=json.dumps([*used, *more]))
    return root, as_node(only_covariates(cohort, [*used, *more])).to_dataset()


def _write(datasets: dict[str, xr.Dataset], path: Path, tree: bool) -> None:
    with LOCK, netCDF4.Dataset(path, "w") as file:
        write_group(file, datasets["/"], provenance("result"), tree=tree)
        for name, dataset in datasets.items():
            if name != "/":
                write_group(file.createGroup(name), dataset, {})

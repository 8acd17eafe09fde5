"""Results as CSV files or a workbook."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from cohortfit._base.errors import Error, unknown
from cohortfit._base.names import one_or_more
from cohortfit._base.progress import track
from cohortfit.stores.files import PathLike, as_path, failing_to
from cohortfit.stores.finding import Found, find
from cohortfit.stores.ownership import check_ours, is_our_view
from cohortfit.stores.spreadsheets import beside, write_csv, write_workbook
from cohortfit.workflows.staleness import current
from cohortfit.workflows.tidy_tables import tables_of

logger = logging.getLogger("cohortfit")


def export(
    results: Any, path: PathLike, *, tables: Iterable[str] = (), replace: bool = False
) -> list[Path]:
    """Write results as tidy tables. Only the model's trial-wise values need its plugin.

    Parameters
    ----------
    results
        A result, a store, a folder of stores, or a list of these. Tables of one name are stacked,
        with a column `store` that says where each row came from.
    path
        A ``.xlsx`` file gets a sheet a table, and a ``.csv`` file the one table that `tables`
        names. Anything else is a folder, which gets a CSV file a table.
    tables
        The tables to write, such as ``["estimates", "trials"]``. By default, all.
    replace
        Displace even files that cohortfit did not write.

    Returns
    -------
    list of pathlib.Path
        The files that were written.
    """
    path, wanted = as_path(path), one_or_more(tables)
    suffix = path.suffix.lower()
    if suffix in (".nc", ".xls", ".ods", ".tsv", ".txt", ".json") and not path.is_dir():
        raise Error(f"Cannot export to {path}. Name a .xlsx file, a .csv file or a folder.")
    sources = find(results)
    found = _stacked(kept := current(sources), wanted)
    if suffix == ".xlsx":
        return [write_workbook(found, path, replace)]
    if suffix != ".csv":
        for name in found:  # all or none
            check_ours(path / f"{name}.csv", replace)
        written = [write_csv(each, path / f"{name}.csv", replace) for name, each in found.items()]
        if not wanted:
            _withdraw([each for each in sources if each not in kept], path, written)
        return written
    if len(found) > 1:
        raise Error(
            f"A CSV file holds one table. Choose one of {', '.join(found)}, or export them all "
            "to a folder or a .xlsx file."
        )
    return [write_csv(table, path, replace) for table in found.values()]


def _withdraw(stale: list[Found], folder: Path, written: list[Path]) -> None:
    """An earlier export's tables of these stores must not pass for part of this one."""
    names = {_file_name(name) for each in stale for name in tables_of(each.load(), trials=False)}
    for path in sorted({folder / f"{name}.csv" for name in names}.difference(written)):
        with failing_to("remove", path):
            if path.is_file() and is_our_view(path):
                path.unlink()
                logger.warning("%s is removed, because its store is out of date.", path)


def _file_name(table: str) -> str:
    return re.sub(r"\W", "_", table)


def _stacked(sources: list[Found], wanted: list[str]) -> dict[str, pd.DataFrame]:
    parts = defaultdict(list)
    for number, source in enumerate(track(sources, "Exporting"), 1):
        label = str(source.path or f"result {number}")
        for name, table in tables_of(source.load(), not wanted or "trials" in wanted).items():
            if len(sources) > 1:
                table = beside(pd.DataFrame({"store": label}, table.index), table)
            if table.shape[1] > (len(sources) > 1):
                parts[_file_name(name)].append(table)
    for name in wanted:
        if name not in parts:
            raise Error(unknown("table", name, dict.fromkeys([*parts, "trials"])))
    return {name: pd.concat(parts[name], ignore_index=True) for name in wanted or parts}

"""Results as CSV files or a workbook."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from cohortfit._base.errors import Error, unknown
from cohortfit._base.names import one_or_more
from cohortfit._base.progress import track
from cohortfit.stores.files import PathLike, as_path
from cohortfit.stores.finding import Found, find
from cohortfit.stores.ownership import check_ours
from cohortfit.stores.spreadsheets import beside, write_csv, write_workbook
from cohortfit.workflows.staleness import current
from cohortfit.workflows.tidy_tables import tables_of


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
    found = _stacked(current(find(results)), wanted)
    if suffix == ".xlsx":
        return [write_workbook(found, path, replace)]
    if suffix != ".csv":
        for name in found:  # all or none
            check_ours(path / f"{name}.csv", replace)
        return [write_csv(table, path / f"{name}.csv", replace) for name, table in found.items()]
    if len(found) > 1:
        raise Error(
            f"A CSV file holds one table. Choose one of {', '.join(found)}, or export them all "
            "to a folder or a .xlsx file."
        )
    return [write_csv(table, path, replace) for table in found.values()]


def _stacked(sources: list[Found], wanted: list[str]) -> dict[str, pd.DataFrame]:
    parts = defaultdict(list)
    for number, source in enumerate(track(sources, "Exporting"), 1):
        label = str(source.path or f"result {number}")
        for name, table in tables_of(source.load(), not wanted or "trials" in wanted).items():
            if len(sources) > 1:
                table = beside(pd.DataFrame({"store": label}, table.index), table)
            if table.shape[1] > (len(sources) > 1):
                parts[re.sub(r"\W", "_", name)].append(table)  # the name becomes a file's
    for name in wanted:
        if name not in parts:
            raise Error(unknown("table", name, dict.fromkeys([*parts, "trials"])))
    return {name: pd.concat(parts[name], ignore_index=True) for name in wanted or parts}

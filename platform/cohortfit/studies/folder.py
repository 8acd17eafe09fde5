"""A study's folder of results: who may write to it, and which of its stores still stand."""

import json
import logging
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from cohortfit._base.errors import StoreError
from cohortfit.stores.archive import check_format
from cohortfit.stores.files import PARTIAL, failing_to
from cohortfit.stores.seal import checked_bytes, read_card

logger = logging.getLogger("cohortfit")

Recipe = Mapping[str, str]  # a digest of each thing that decides a result


@contextmanager
def owning(folder: Path) -> Iterator[None]:
    """Wait for the folder, and hold it. SQLite's lock is portable, and ends with its process."""
    with failing_to("write to", folder):
        folder.mkdir(parents=True, exist_ok=True)
        (path := folder.absolute() / ".lock").touch()
    with closing(sqlite3.connect(path, timeout=0.5)) as lock:
        for attempt in count():
            if _acquired(lock, path):
                break
            if attempt == 0:
                logger.warning("Waiting for another run to finish with %s.", folder)
        yield


def clear_partial_files(folder: Path) -> None:
    """Remove what a killed run was writing."""
    with failing_to("write to", folder):
        for path in folder.glob(PARTIAL.format("*")):
            path.unlink(missing_ok=True)


def stores_to_make(folder: Path, recipes: Mapping[str, Recipe], replace: bool) -> dict[str, str]:
    """Each store that is absent ("made") or differs ("replaced", if that is allowed)."""
    paths = {name: folder / f"{name}.nc" for name in recipes}
    work = {name: "made" for name, path in paths.items() if not path.exists()}
    reasons = {name: _difference(paths[name], recipes[name]) for name in paths if name not in work}
    stale = {name: reason for name, reason in reasons.items() if reason}
    if stale and not replace:
        raise StoreError(
            f"{folder} holds results that differ from what this study would make:\n"
            + "".join(f"  {name}.nc: {reason}\n" for name, reason in stale.items())
            + "Choose another folder, or replace them with --replace (`replace=True`)."
        )
    return work | dict.fromkeys(stale, "replaced")


def _acquired(lock: sqlite3.Connection, path: Path) -> bool:
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise StoreError(f"Cannot lock {path}: {error}.") from None
    return lock.in_transaction


def _difference(path: Path, recipe: Recipe) -> str:
    try:
        with failing_to("read", path):
            checked_bytes(path)
            card = read_card(path) or {}
    except StoreError:
        return "it is damaged, or is not a store"
    if "recipe" not in card:
        return "it was not made by a study, or was rewritten since"
    check_format(card["format_version"], path)
    earlier = json.loads(card["recipe"])
    changed = [part for part in recipe if recipe[part] != earlier.get(part)]
    return f"its {' and '.join(changed)} changed" if changed else ""

"""A study's folder of results: who may write to it, and which of its stores still stand."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cohortfit._base.errors import StoreError
from cohortfit.stores.archive import check_format
from cohortfit.stores.files import PARTIAL, failing_to
from cohortfit.stores.seal import checked_bytes, read_card

logger = logging.getLogger("cohortfit")

Recipe = Mapping[str, str]  # a digest of each thing that decides a result


@contextmanager
def owning(folder: Path) -> Iterator[None]:
    """Wait for the folder, and hold it. The lock ends with its process."""
    lock = FileLock(folder.absolute() / ".lock")
    with failing_to("write to", folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            logger.warning("Waiting for another run to finish with %s.", folder)
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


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

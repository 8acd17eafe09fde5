"""A study's folder of results: who may write to it, and which of its stores still stand."""

import json
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from cohortfit._base.errors import StoreError
from cohortfit._base.names import listed
from cohortfit.stores.archive import check_format
from cohortfit.stores.files import PARTIAL, failing_to, stores_in
from cohortfit.stores.lineage import Card, fits_in
from cohortfit.stores.ownership import WRITTEN, keep_aside
from cohortfit.stores.seal import checked_bytes, read_card
from cohortfit.workflows.staleness import FIRST_RELEASE, version_of
from cohortfit.workflows.studies.planning import Planned, Recipe

VERSION = version("cohortfit")
KEPT = "Kept from an earlier run: %s, by cohortfit %s. This is %s, and --replace makes them anew."
logger = logging.getLogger("cohortfit")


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


def stores_to_make(
    folder: Path, recipes: Mapping[str, Recipe], fits: Mapping[str, Planned], replace: bool
) -> dict[str, str]:
    """Each store that is absent ("made"), or is to be "replaced"."""
    work, stale, older = {}, {}, defaultdict(list)
    for name, recipe in recipes.items():
        if not (path := folder / f"{name}.nc").exists():
            work[name] = "made"
        elif (card := _card(path)) is None:
            stale[name] = "it is damaged, or is not a store"
        elif "recipe" not in card:
            stale[name] = "it was not made by a study, or was rewritten since"
        elif name not in fits and "study" not in card:  # 0.1.0 did not record an analysis's fits
            work[name] = "replaced"
        elif changed := _changed(path, card, recipe, fits.get(name)):
            stale[name] = f"its {' and '.join(changed)} changed"
        elif version_of(card) != VERSION:
            older[version_of(card)].append(name)
    if stale and not replace:
        raise StoreError(
            f"{folder} holds results that differ from what this study would make:\n"
            + "".join(f"  {name}.nc: {reason}\n" for name, reason in stale.items())
            + "Choose another folder, or replace them with --replace (`replace=True`)."
        )
    for maker, names in older.items():
        if replace:
            work |= dict.fromkeys(names, "replaced")
        else:
            logger.warning(KEPT, listed(names), maker, VERSION)
    return work | dict.fromkeys(stale, "replaced")


def claim_first_release_views(folder: Path, names: Iterable[str]) -> None:
    """Release 0.1.0 rewrote a study's tables and pages on every run, and did not list them as ours.

    They might have been edited since, so they are put aside and not deleted.
    """
    cards = [card for path in stores_in(folder) if "recipe" in (card := _card(path) or {})]
    if {*map(version_of, cards)} != {FIRST_RELEASE} or any(folder.rglob(WRITTEN)):
        return
    for name in names:
        single = [folder / f"{name}{suffix}" for suffix in (".html", ".xlsx")]
        for path in filter(Path.is_file, [*single, *(folder / name).glob("*.csv")]):
            keep_aside(path)
            path.unlink()


def retire_leftovers(folder: Path, study: str, present: Collection[str]) -> None:
    """Put aside this study's fits of earlier data, under names that it has since dropped."""
    cards = [card for card in fits_in(folder).values() if "recipe" in card]
    trials = {card["responses"] for card in cards if card["path"].stem in present}
    for card in cards:
        if card.get("study", study) == study and card["responses"] not in trials:
            with failing_to("move", card["path"]):
                keep_aside(card["path"])
                card["path"].unlink()


def has_recipe(path: Path, recipe: Recipe) -> bool:
    return (_card(path) or {}).get("recipe") == json.dumps(recipe)


def _card(path: Path) -> Card | None:
    try:
        with failing_to("read", path):
            checked_bytes(path)
            card = read_card(path) or {}
    except StoreError:
        return None
    check_format(card.get("format_version", 0), path)
    return card


def _changed(path: Path, card: Card, recipe: Recipe, fit: Planned | None) -> list[str]:
    earlier, same_version = json.loads(card["recipe"]), version_of(card) == VERSION
    parts = [part for part in recipe if recipe[part] != earlier.get(part)]
    return [part for part in parts if not (fit and fit.is_met(part, path, same_version))]

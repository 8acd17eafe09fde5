"""The one resolver: from whatever a user hands over to the results that it names."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from stat import S_ISDIR
from typing import Any

from cohortfit._base.errors import StoreError
from cohortfit._base.results import Result
from cohortfit.stores.archive import card_of, check_format, datasets_of, load
from cohortfit.stores.files import as_path, failing_to, stores_in
from cohortfit.stores.seal import read_card


@dataclass(eq=False)
class Found:
    """A result or its store, which is known by its card until it is needed."""

    source: Any
    name: str = ""
    folder: Path | None = None  # in which it was found, if a folder was named
    trials: bool = True

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @cached_property
    def card(self) -> dict[str, Any]:
        """Only a store that has lost its seal is read in full."""
        if not self.path:
            return card_of(datasets_of(self.source))
        with failing_to("read", self.path):
            card = read_card(self.path) or card_of(datasets_of(self.result))
        check_format(card.get("format_version"), self.path)
        return card

    @property
    def kind(self) -> str:
        return str((self.card if self.path else self.source.attrs).get("kind", "result"))

    def load(self) -> Any:
        return load(self.path, trials=self.trials) if self.path else self.source

    @cached_property
    def result(self) -> Any:
        return self.load()


def find(given: Any) -> list[Found]:
    """Each result, store, and store at any depth in a folder, from one of those or from several."""
    several = isinstance(given, Iterable) and not isinstance(given, str | Result)
    found = [each for item in (given if several else [given]) for each in _within(item)]
    if not found:
        raise StoreError("Name at least one result, store or folder.")
    return list(
        {os.path.realpath(e.path) if e.path else k: e for k, e in enumerate(found)}.values()
    )


def find_one(given: Any) -> Found:
    first, *others = find(given)
    if others:
        raise StoreError(f"Expected one result, but there are {1 + len(others)}. Name its store.")
    return first


def _within(item: Any) -> list[Found]:
    if isinstance(item, Found | Result):
        return [item if isinstance(item, Found) else Found(item)]
    if not isinstance(item, str | os.PathLike):
        raise StoreError(f"Expected a result, a store or a folder, not this {type(item).__name__}.")
    with failing_to("read", path := as_path(item)):
        if not S_ISDIR(path.stat().st_mode):
            return [Found(path, path.name)]
        inside = stores_in(path, "**/*.nc")
    if not inside:
        raise StoreError(f"There are no stores (.nc files) under {path}.")
    return [Found(each, each.relative_to(path).as_posix(), path) for each in inside]

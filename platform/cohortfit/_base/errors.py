"""Errors that a user can cause."""

from collections.abc import Iterable
from difflib import get_close_matches


class Error(Exception):
    """The base of every error that a user can cause. Its message names the cause."""


class DataError(Error):
    """Trials, covariates or evidence that cannot be used as they are."""


class ModelError(Error):
    """A task, model or link that is declared wrongly or cannot be compiled."""


class StoreError(Error):
    """A store that cannot be read or written."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """A message for a name that is not among `known`, with the nearest match."""
    known = list(known)
    nearest = get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {what} {name!r}.{hint} Known: {', '.join(known) or 'none'}."

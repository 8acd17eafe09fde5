"""Users' names, as files and messages can hold them."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any


def stand_ins(names: Collection[str]) -> dict[str, str]:
    """For each name that netCDF would not keep, a likeness that no other has: mg_per_kg."""
    found: dict[str, str] = {}
    for name in (each for each in names if not is_storable(each)):
        likeness = name.replace("/", "_per_")
        if not is_storable(likeness):
            digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
            likeness = f"{re.sub('[^A-Za-z0-9]+', '_', likeness)[:60]}_{digest[:8]}"
        while likeness in names or likeness in found.values():
            likeness += "_"
        found[name] = likeness
    return found


def is_storable(name: str) -> bool:
    well_formed = re.fullmatch(r"\w[^/]*(?<! )", name) and name.isprintable()
    return bool(
        well_formed and len(name.encode()) <= 200 and unicodedata.is_normalized("NFC", name)
    )


def listed(names: Iterable[Any], most: int = 6) -> str:
    """Such as "a, b and 5 more"."""
    texts = [str(name) for name in names]
    if len(texts) > most:
        texts = [*texts[: most - 1], f"{len(texts) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def one_or_more(given: Any) -> list[str]:
    """Labels as text, from one label or several."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(each) for each in (given if several else [given])]

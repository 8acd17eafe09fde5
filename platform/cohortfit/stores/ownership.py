"""Which files cohortfit may write over, and where a displaced one goes.

A store is ours by its seal. A table or a page has no room for one, so its digest goes in a hidden
list beside it. A file that has since been edited is its editor's.
"""

import filecmp
import hashlib
import logging
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from cohortfit._base.errors import StoreError
from cohortfit.stores.files import PathLike, as_path, failing_to, replacing
from cohortfit.stores.seal import SIGNATURE, checked_bytes, read_card

WRITTEN, REPLACED = ".cohortfit-written", ".replaced"
logger = logging.getLogger("cohortfit")


class NotOursError(StoreError):
    """Its argument is the file."""

    def __str__(self) -> str:
        return f"{self.cause} Choose another name, or displace it with --replace (`replace=True`)."

    @property
    def cause(self) -> str:
        return f"{self.args[0]} exists, and cohortfit did not write it or it was edited since."


@contextmanager
def writing(path: PathLike, replace: bool = False) -> Iterator[Path]:
    """A sibling to write, which then takes the place of `path`. Nothing of value is lost."""
    check_ours(path, replace)
    target = as_path(path)
    with replacing(path) as sibling:
        yield sibling
        valued = _has_content(target) and not is_our_view(target)  # a view can be made again
        if valued and not _same(target, sibling):
            keep_aside(target)
        if not _is_store(sibling) and (entry := _entry(sibling, target)) not in _written(target):
            with target.with_name(WRITTEN).open("a", encoding="ascii") as file:
                file.write(f"{entry}\n")


def write_texts(texts: Mapping[Path, str | bytes], replace: bool = False) -> list[Path]:
    """Write every file, or none if one would take the place of somebody else's."""
    for path in texts:
        check_ours(path, replace)
    for path, text in texts.items():
        with writing(path, replace) as sibling:
            sibling.write_bytes(text.encode(errors="replace") if isinstance(text, str) else text)
    return list(texts)


def check_ours(path: PathLike, replace: bool = False) -> None:
    """Refuse to write over somebody else's file. Call it before any long work."""
    target = as_path(path)
    with failing_to("write", path):
        if _has_content(target) and not (replace or _is_store(target) or is_our_view(target)):
            raise NotOursError(path)


def is_our_view(path: Path) -> bool:
    """Whether this is a table or a page, just as cohortfit wrote it."""
    return bool(written := _written(path)) and _entry(path, path) in written


def clear_views(folder: Path, but: Collection[Path]) -> None:
    """Remove the tables and pages that cohortfit wrote under a folder, except these."""
    with failing_to("write to", folder):
        for path in folder.rglob("*"):
            if path.is_file() and path not in but and is_our_view(path):
                path.unlink()


def keep_aside(path: Path) -> None:
    """Copy a file that is about to go, and say where to find it."""
    stem = f"{path.stem[:150]}.{time.strftime('%Y-%m-%dT%H%M%S')}"
    names = (f"{stem}{f'-{k}' if k else ''}{path.suffix}" for k in count())
    kept = next(each for name in names if not (each := path.parent / REPLACED / name).exists())
    with replacing(kept) as sibling:
        shutil.copy(path, sibling)
    logger.warning("The earlier %s is kept as %s.", path, kept)


def _same(one: Path, other: Path) -> bool:
    """Two stores hold the same result even if their cards tell of different neighbours."""
    with suppress(StoreError):
        return checked_bytes(one) == checked_bytes(other)
    return filecmp.cmp(one, other, shallow=False)


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _is_store(path: Path) -> bool:
    """A damaged one counts, so that it can be made again."""
    with path.open("rb") as file:
        if file.read(len(SIGNATURE)) != SIGNATURE:
            return False
    try:
        return read_card(path) is not None
    except StoreError:
        return path.suffix.lower() == ".nc"


def _entry(content: Path, target: Path) -> str:
    with content.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(target.name.encode(errors="surrogatepass"))
    return digest.hexdigest()


def _written(beside: Path) -> list[str]:
    listed = beside.with_name(WRITTEN)
    return listed.read_text("ascii", "replace").split() if listed.is_file() else []

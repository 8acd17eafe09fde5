"""Files that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cohortfit._base.errors import StoreError

PathLike = str | os.PathLike[str]
PARTIAL = ".cohortfit-{}.partial"
# Windows gives the same error for a file that is in use as for one that is forbidden.
HELD = " Close any program that has it open, such as Excel or a notebook, or check its permissions."


@contextmanager
def failing_to(action: str, path: PathLike) -> Iterator[None]:
    """Turns the system's refusal into a `StoreError`."""
    try:
        yield
    except OSError as error:
        hint = HELD if isinstance(error, PermissionError) else ""
        raise StoreError(f"Cannot {action} {path}: {error.strerror or error}.{hint}") from None


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise StoreError(f"Expected the path of a file, not this {type(path).__name__}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on "~name")


def check_folder(path: PathLike) -> None:
    """Refuses, before any long work, a folder that could not be made or written in."""
    with failing_to("write in", path):
        folder = as_path(path).absolute()
        nearest = next(each for each in (folder, *folder.parents) if each.exists())
        if not nearest.is_dir():
            raise StoreError(f"Cannot write in {path}: {nearest} is a file, not a folder.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise StoreError(f"Cannot write in {path}: {nearest} is read-only.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A sibling to write, which takes the place of `path` once it is safely on disk."""
    with failing_to("write", path):
        target = Path(os.path.realpath(as_path(path)))
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            what = "a folder" if target.is_dir() else "not a writable file"
            raise StoreError(f"Cannot write {path}: it is {what}.")
        target.parent.mkdir(parents=True, exist_ok=True)
        sibling = target.with_name(PARTIAL.format(uuid.uuid4().hex))
        sibling.touch()
        try:
            if target.exists():
                shutil.copymode(target, sibling)
            yield sibling
            with sibling.open("ab") as file:
                os.fsync(file.fileno())
            sibling.replace(target)
        finally:
            sibling.unlink(missing_ok=True)


def stores_in(folder: Path, pattern: str = "*.nc") -> list[Path]:
    # Hidden ones are displaced stores, or the "._name.nc" that macOS leaves beside each copy.
    found = (path for path in folder.glob(pattern) if not path.is_dir())
    return sorted(p for p in found if not any(n[0] == "." for n in p.relative_to(folder).parts))

"""Which files a source means, and what their names say."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from cohortfit._base.errors import DataError
from cohortfit.data.cohort import natural_key
from cohortfit.data.formats import suffix_of, suffixes
from cohortfit.data.limits import within

ENTITIES = {"sub": "subject", "ses": "session", "run": "run"}
NOT_RAW = ("derivatives", "sourcedata")


def expand(source: Any) -> list[Path | pd.DataFrame]:
    """The DataFrames and files of a source. Files come once each, in natural order."""
    single = isinstance(source, str | pd.DataFrame) or not isinstance(source, Iterable)
    parts = [source] if single else list(source)
    frames = [each for each in parts if isinstance(each, pd.DataFrame)]
    paths = [path for each in parts if not isinstance(each, pd.DataFrame) for path in _files(each)]
    within("files", len(paths))
    distinct = {path.resolve(): path for path in paths}.values()
    if not parts:
        raise DataError("No files were given.")
    return [*frames, *sorted(distinct, key=lambda path: natural_key(str(path)))]


def _files(name: Any) -> list[Path]:
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        raise DataError(f"Expected a path, a glob or a DataFrame, not {repr(name)[:60]}.")
    path = Path(name).expanduser()
    if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return _folder(path) if path.is_dir() else [path]
    matched = [Path(each) for each in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    if not (files := [each for each in matched if each.is_file()]):
        raise DataError(f"No such file: {name}")
    return files


def _folder(folder: Path) -> list[Path]:
    """The events of a BIDS data set, or else every table under a folder."""
    known = suffixes()
    tables = [
        path
        for path in folder.rglob("*")
        if suffix_of(path) in known
        and not path.name.startswith(("~", "participants."))
        and not any(part[0] == "." or part in NOT_RAW for part in path.relative_to(folder).parts)
    ]
    if not tables:
        raise DataError(f"The folder {folder} holds no tables.")
    return [path for path in tables if re.match(r"sub-.*_(events|beh)\.tsv", path.name)] or tables


def entities(path: Path) -> dict[str, str]:
    """The `key-value` pairs of a BIDS name."""
    if not path.name.startswith("sub-"):
        return {}
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_.]+)", path.name))


def named_columns(path: Path, pattern: str | None) -> dict[str, str]:
    """What a file's name says, by a pattern or else as BIDS has it."""
    if pattern is None:
        found = {ENTITIES[name]: each for name, each in entities(path).items() if name in ENTITIES}
        return found | {"subject": f"sub-{found['subject']}"} if "subject" in found else found
    if match := _expression(pattern).search(path.absolute().as_posix()):
        return match.groupdict()
    raise DataError(f"{path}: The name does not match the pattern {pattern!r}.")


def _expression(pattern: str) -> re.Pattern[str]:
    parts, seen = re.split(r"(\{[A-Za-z]\w*\}|\*+)", pattern), set()
    if not 1 < len(parts) < 20 or "{" not in pattern:
        raise DataError(f"A pattern names a few columns, as '{{subject}}_*.csv' does: {pattern!r}.")
    for k, part in enumerate(parts):
        if k % 2 == 0 or part[0] == "*":
            parts[k] = "[^/]*?" if k % 2 else re.escape(part)
        else:
            parts[k] = f"(?P={part[1:-1]})" if part in seen else f"(?P<{part[1:-1]}>[^/]+?)"
            seen.add(part)
    return re.compile(rf"(?:^|/){''.join(parts)}(?:\.[A-Za-z]+)?(?:\.gz)?$")


def participants(paths: list[Path]) -> Path | None:
    """The `participants.tsv` of the one BIDS data set that holds all of these files."""
    roots = set()
    for path in paths:
        own = f"sub-{entities(path).get('sub')}"
        above = (each.parent for each in path.absolute().parents if each.name == own)
        roots.add(next(above, path.absolute().parent) if entities(path) else None)
    root = roots.pop() if len(roots) == 1 else None
    return root / "participants.tsv" if root and (root / "participants.tsv").is_file() else None

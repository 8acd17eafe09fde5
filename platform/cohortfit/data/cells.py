"""What a cell means, however it was typed or saved.

A column is an array of numbers or a categorical of text, so that work on text is done once for
each distinct value and never for each row.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

Cells = Any  # np.ndarray of numbers, or pd.Categorical of text with "" for blank

# SPSS and Stata write these for a blank, and jsPsych for a key.
KEYS = (" ", ".")
KEY_NAMES = {" ": "space", ".": "period", ",": "comma"}
BLANKS = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "undefined", "[]", *KEYS}
)
_WORDS = {"true": 1.0, "false": 0.0, "inf": np.inf, "-inf": -np.inf} | dict.fromkeys(BLANKS, np.nan)
_WORDS |= {"infinity": np.inf, "-infinity": -np.inf, "wahr": 1.0, "falsch": 0.0}
_UNSEEN = str.maketrans("\xa0\u202f", "  ", "\ufeff\u200b")
_GROUPING = {".": ", '’", ",": ". '’"}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{grouping}]\d{{3}})+|\d*)([{mark}]\d*)?(e[+-]?\d+)?",
        re.ASCII,
    )
    for mark, grouping in _GROUPING.items()
}


@lru_cache(maxsize=4096, typed=True)
def key(name: object) -> str:
    """A header or a code without its case, spaces and punctuation."""
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded.strip()


def text(value: Any) -> str:
    """A cell as text. A spreadsheet's 7.0 is 7."""
    if isinstance(value, str):
        plain = value if value.isascii() else unicodedata.normalize("NFC", value).translate(_UNSEEN)
        return plain.strip()
    if isinstance(value, float | np.floating):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def number(cell: str, decimal: str | None = ".") -> float | None:
    """The number that a cell spells, NaN for a blank, or None.

    Without a decimal mark to go by, 1.234 is read as it is written and 1,234 is in doubt.
    """
    cell = unicodedata.normalize("NFKC", cell).casefold().replace("−", "-").replace("–", "-")
    if cell in _WORDS:
        return _WORDS[cell]
    cell = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", cell) if cell[-1] in ")-" else cell
    marks = [mark for mark, form in _NUMBER.items() if form.fullmatch(cell)]
    if not marks or (len(marks) == 2 and decimal is None and "," in cell):
        return None
    mark = decimal if decimal in marks else marks[0]
    return float(re.sub(f"[{_GROUPING[mark]}]", "", cell).replace(",", "."))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the cells that can be read in only one way, if they agree."""
    marked = [cell.lower() for cell in cells if "," in cell or "." in cell]
    readings = ([m for m, form in _NUMBER.items() if form.fullmatch(cell)] for cell in marked)
    marks = {each[0] for each in readings if len(each) == 1}
    return marks.pop() if len(marks) == 1 else None


def is_text(cells: Cells) -> bool:
    return isinstance(cells, pd.Categorical)


def from_distinct(codes: np.ndarray, distinct: Iterable[Any]) -> pd.Categorical:
    """Text from each row's position among some values, where -1 is blank."""
    return _from_labels(codes, map(_unmistakable, distinct))


def _from_labels(codes: np.ndarray, tidy: Iterable[str]) -> pd.Categorical:
    merged, labels = pd.factorize(np.array([*tidy, ""], object))
    return pd.Categorical.from_codes(
        merged.astype(np.int32)[codes], pd.Index(labels, object), validate=False
    )


def spelling(value: Any) -> str:
    """As `text`, but the space bar stays."""
    return value if isinstance(value, str) and value == " " else text(value)


def _unmistakable(value: Any) -> str:
    """A number that is already parsed must not be taken for thousands among decimal commas."""
    cell = spelling(value)
    return f"{cell}0" if isinstance(value, float) and cell[-4:-3] == "." else cell


def as_text(cells: Any) -> pd.Categorical:
    if is_text(cells):
        return from_distinct(cells.codes, cells.categories)
    try:
        return from_distinct(*pd.factorize(cells))
    except TypeError:  # lists and mappings, as JSON has them
        return from_distinct(*pd.factorize(np.array([*map(spelling, cells)], object)))


def in_use(cells: pd.Categorical) -> np.ndarray:
    """How many rows hold each category."""
    return np.bincount(cells.codes, minlength=len(cells.categories))


def to_numbers(cells: Cells, decimal: str | None = ".") -> tuple[np.ndarray, np.ndarray]:
    """A column as numbers, and the rows that spell none."""
    if not is_text(cells):
        return cells, np.zeros(len(cells), bool)
    found = [number(each, decimal) for each in cells.categories]
    wrong = np.array([each is None for each in found], bool)
    return np.array(found, float)[cells.codes], wrong[cells.codes]


def settle(cells: Cells, decimal: str | None = ".") -> Cells:
    """Numbers if every cell is one or is blank: int64 if whole and never blank, else float64."""
    if is_text(cells):
        used = cells.categories[in_use(cells) > 0]
        # A float cannot hold a long id exactly.
        if any(number(each) is None or _is_long(each) for each in used):
            return cells
        numbers, doubtful = to_numbers(cells, decimal_mark(used) or decimal)
        if doubtful.any():
            return cells
        cells = numbers
    if cells.dtype.kind != "f":
        return cells.astype(np.int64, copy=False)
    with np.errstate(invalid="ignore"):
        whole = cells.astype(np.int64)
    return whole if np.array_equal(whole, cells) else cells.astype(np.float64, copy=False)


def _is_long(cell: str) -> bool:
    return len(cell) > 15 and cell.isdigit()


def blank(cells: Cells) -> np.ndarray:
    if is_text(cells):
        return cells.categories.isin(["", " "])[cells.codes]
    return cells != cells


def holds_keys(cells: Cells) -> bool:
    """Whether some cells may be keys or blanks, so that they must not be settled yet."""
    return is_text(cells) and any(each in cells.categories for each in KEYS)


def among(cells: Cells, values: Iterable[Any], exact: bool = False) -> np.ndarray:
    """The rows that hold one of some values, in any spelling unless `exact`.

    One of `KEYS` is a blank only in a column that has no other blanks.
    """
    if not is_text(cells):
        meant = [*map(meaning, values)]
        numbers = [each for each in meant if isinstance(each, float)]
        return np.isin(cells, numbers) | (blank(cells) & ("" in meant))
    read = spelling if exact else meaning
    wanted, found = {*map(read, values)}, np.array([*map(read, cells.categories)], object)
    held = np.array([each in wanted for each in found], bool)
    if not exact and "" in wanted and holds_keys(cells) and not in_use(cells)[found == ""].any():
        held |= cells.categories.isin(KEYS)
    return held[cells.codes]


def meaning(value: Any) -> float | str:
    """What all spellings of a value share."""
    if (cell := spelling(value)) in KEY_NAMES:
        return KEY_NAMES[cell]
    found = number(cell)
    return "" if found != found else folded(cell) if found is None else found


def folded(label: str) -> str:
    """A label without its case, odd spacing or final stop."""
    plain = unicodedata.normalize("NFKC", label).casefold()
    return " ".join(plain.rstrip(".").split()) or label


def replaced(cells: Cells, changes: Iterable[tuple[np.ndarray, Any]]) -> Cells:
    """A column with a new value on each of some sets of rows."""
    changes = [(rows, _unmistakable(new)) for rows, new in changes if rows.any()]
    if not changes:
        return cells
    if not is_text(cells) and all(number(new) is not None for _, new in changes):
        numbers = np.array([number(new) for _, new in changes], float)
        return np.select([rows for rows, _ in changes], list(numbers), cells)
    old = as_text(cells)
    added = [np.int32(len(old.categories) + k) for k in range(len(changes))]
    codes = np.select([rows for rows, _ in changes], added, old.codes.astype(np.int32))
    return from_distinct(codes, [*old.categories, *(new for _, new in changes)])


def constant(value: Any, rows: int) -> pd.Categorical:
    return from_distinct(np.zeros(rows, np.int8), [value])


def joined(parts: list[Cells]) -> Cells:
    """Several files' columns, end to end."""
    if len(parts) == 1:
        return parts[0]
    if not any(map(is_text, parts)):
        return np.concatenate(parts)
    texts = [each if is_text(each) else as_text(each) for each in parts]
    offsets = np.cumsum([0, *(len(each.categories) for each in texts)])
    codes = np.concatenate([each.codes + offsets[k] for k, each in enumerate(texts)])
    return _from_labels(codes, np.concatenate([each.categories.values for each in texts]))


def lookup(cells: Cells, rows: np.ndarray) -> Cells:
    """The cells at some rows, and blank at -1."""
    if not (rows < 0).any():
        return cells[rows]
    if is_text(cells):
        return _from_labels(np.append(cells.codes, -1)[rows], cells.categories.values)
    return np.append(cells, np.nan)[rows]


def comparable(cells: Cells) -> np.ndarray:
    """Numbers that are equal where the cells are."""
    return cells.codes if is_text(cells) else cells


def unpacked(cells: Cells) -> np.ndarray:
    """A column as a cohort holds it."""
    if not is_text(cells):
        return cells
    labels = cells.categories.to_numpy(object)
    return np.where(labels == " ", "", labels)[cells.codes]

"""E-Prime's text logs.

A log is a header and a series of frames, each written when it ends. So a block's frame follows
those of its trials, one level further out.
"""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cohortfit.authoring import DataError, Reader
from cohortfit.data import File, Grid, from_frame, within_shape

START = "*** Header Start ***"


@dataclass
class Frame:
    level: int
    line: int
    values: dict[str, str] = field(default_factory=dict)
    inner: list["Frame"] = field(default_factory=list)


def from_eprime(file: File) -> Grid:
    """A row for each innermost frame, with the values of the frames around it."""
    unmarked = file.data.startswith(b"*\0")  # some versions write no byte-order mark
    header, names, frames = _parse(file.data.decode("utf-16-le") if unmarked else file.text)
    rows: list[dict[str, object]] = []
    lines: list[int] = []

    def gather(siblings: list[Frame], outer: dict[str, object], sources: dict[str, str]) -> None:
        for count, frame in enumerate(siblings, 1):
            # As in E-DataAid, an outer frame's `Procedure` becomes `Procedure[Block]`.
            shadowed = {f"{n}[{sources[n]}]": outer[n] for n in frame.values if n in sources}
            values = outer | shadowed | frame.values
            level = names[frame.level - 1] if frame.level <= len(names) else f"Level{frame.level}"
            if not frame.inner and frame.level > 1:
                rows.append(
                    header | values | {n: header[n] for n in ("Subject", "Session") if n in header}
                )
                lines.append(frame.line)
            counted = {level: count} if frame.level > 1 and level not in values else {}
            gather(frame.inner, values | counted, sources | dict.fromkeys(frame.values, level))

    gather(frames, {}, {})
    within_shape(len(rows), len({name for row in rows for name in row}))
    return from_frame(pd.DataFrame(rows, dtype=object))._replace(lines=np.array(lines, int))


def _parse(text: str) -> tuple[dict[str, str], list[str], list[Frame]]:
    """The header's values, the names of the levels, and the outermost frames."""
    header, names, level = Frame(0, 1), [], 0
    frames: list[Frame] = []
    frame: Frame | None = None
    for number, line in enumerate(re.split(r"\r*\n|\r", text), 1):
        name, colon, value = (part.strip() for part in line.partition(":"))
        if name == START and not header.values:
            frame = header
        elif name == "*** LogFrame Start ***" and frame is None and level:
            frame = Frame(level, number)
        elif name == "*** LogFrame End ***" and frame is not None and frame is not header:
            while frames and frames[-1].level > level:
                frame.inner.append(frames.pop())
            frame.inner.reverse()
            frames.append(frame)
            frame = None
        elif name == "*** Header End ***" and frame is header:
            frame = None
        elif name == "LevelName" and frame is header:
            names.append(value)
        elif name == "Level" and frame is None and re.fullmatch(r"[1-9]|10", value):
            level = int(value)
        elif name.startswith("***") or (name and frame is None):
            raise DataError(
                f"Line {number} is out of place in an E-Prime log: {line.strip()[:60]!r}."
            )
        elif colon and frame is not None:
            frame.values[name] = value
    if frame is not None:
        cause = f"The log is cut short within the frame that starts on line {frame.line}."
        raise DataError(f"{cause} Delete that frame from a copy, to read the trials before it.")
    return header.values, names, frames


EPRIME = Reader(
    name="eprime",
    description="The text log that E-Prime writes beside its .edat file",
    run=from_eprime,
    recognises=lambda head: START.encode() in head[:100].replace(b"\0", b""),
)

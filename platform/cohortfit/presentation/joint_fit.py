"""Models fitted jointly: each one's fit, and then their comparison."""

import json
from typing import Any

from cohortfit.presentation import Section, summarise


def sections(result: Any) -> list[Section]:
    fits = [
        section
        for name in json.loads(result.attrs["models"])
        for section in summarise(result[name])
    ]
    return fits + summarise(result["comparison"].to_dataset())

"""What one check found, and how a list of checks is run."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from cohortfit._base.location import failure

Status = Literal["pass", "warn", "fail", "skip"]


class Finding(NamedTuple):
    status: Status
    detail: str


Checks = Mapping[str, Callable[[Any], Finding]]


def run(subject: Any, essential: Checks, further: Checks) -> Iterator[tuple[str, Finding]]:
    """Each check's finding. Once an essential one fails, the rest would only repeat it."""
    blocked = ""
    for name, check in {**essential, **further}.items():
        finding = (
            Finding("skip", f"It needs {blocked!r} to pass.") if blocked else _try(check, subject)
        )
        if finding.status == "fail" and name in essential:
            blocked = name
        yield name, finding


def _try(check: Callable[[Any], Finding], subject: Any) -> Finding:
    try:
        return check(subject)
    except Exception as error:  # whatever a plugin's code raises is a finding about it
        return Finding("fail", failure(error))

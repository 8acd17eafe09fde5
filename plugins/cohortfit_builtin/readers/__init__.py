"""File formats. Each library is imported when its format is met."""

from cohortfit.authoring import Reader, hookimpl
from cohortfit_builtin.readers.matlab import MATLAB
from cohortfit_builtin.readers.plain_text import TEXT
from cohortfit_builtin.readers.workbook import WORKBOOK


@hookimpl
def cohortfit_readers() -> list[Reader]:
    return [TEXT, MATLAB, WORKBOOK]

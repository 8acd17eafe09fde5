"""File formats. Each library is imported when its format is met."""

from cohortfit.authoring import Reader, hookimpl
from cohortfit_builtin.readers.eprime import EPRIME
from cohortfit_builtin.readers.matlab import MATLAB
from cohortfit_builtin.readers.parquet import PARQUET
from cohortfit_builtin.readers.plain_text import INQUISIT, TEXT
from cohortfit_builtin.readers.r_data import R_DATA
from cohortfit_builtin.readers.spss_stata import SPSS, STATA
from cohortfit_builtin.readers.workbook import WORKBOOK


@hookimpl
def cohortfit_readers() -> list[Reader]:
    return [TEXT, MATLAB, WORKBOOK, SPSS, STATA, R_DATA, PARQUET, EPRIME, INQUISIT]

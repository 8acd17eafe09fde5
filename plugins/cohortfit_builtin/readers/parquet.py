"""Parquet files."""

import io

from cohortfit.authoring import DataError, Reader
from cohortfit.data import BYTES, File, Grid, from_frame, within, within_shape


def from_parquet(file: File) -> Grid:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise DataError("Parquet needs pyarrow: pip install 'cohortfit[parquet]'.") from None
    table = ParquetFile(io.BytesIO(file.data))
    about = table.metadata
    within_shape(about.num_rows, about.num_columns)
    within(BYTES, sum(about.row_group(k).total_byte_size for k in range(about.num_row_groups)))
    return from_frame(table.read().to_pandas())


PARQUET = Reader(
    name="parquet",
    description="A Parquet table. It needs the extra `parquet`.",
    run=from_parquet,
    suffixes=(".parquet",),
    recognises=lambda head: head.startswith(b"PAR1\x15"),
)

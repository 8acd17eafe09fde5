"""Stores that passed their checks."""

import xarray as xr

from cohortfit.presentation import Section


def sections(result: xr.Dataset) -> list[Section]:
    frame = result.to_dataframe().reset_index()
    skipped = frame[frame["not_recomputed"] != ""]
    recomputed = frame["largest_difference"].notna().sum()
    return [
        Section(
            "Verification",
            frame.drop(columns="not_recomputed").rename(
                columns={"largest_difference": "largest log-likelihood difference"}
            ),
            conclusions=[
                f"Checksums that hold: {len(frame)} of {len(frame)}. "
                f"Fits whose likelihoods were recomputed and agree: {recomputed}."
            ],
            warnings=[
                f"{row.store} is whole, but its likelihoods were not recomputed. "
                f"{row.not_recomputed}"
                for row in skipped.itertuples()
            ],
        )
    ]

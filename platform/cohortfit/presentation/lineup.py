"""One model's parameters, study by study."""

import pandas as pd
import xarray as xr

from cohortfit.presentation import Section


def sections(result: xr.Dataset) -> list[Section]:
    studies = result[["subject_count", "engine", "prior"]].to_dataframe()
    estimates = pd.DataFrame(result["estimate"].values, columns=result.indexes["parameter"])
    medians = estimates.groupby(result["person_study"].values, sort=False).median().T
    found = [
        Section(
            f"{result.attrs['model']} in {len(studies)} studies",
            studies.rename(columns={"subject_count": "subjects"}).reset_index(),
        ),
        Section(
            "Median subject, natural scale",
            medians.reset_index(allow_duplicates=True),
            notes=["To test a difference, use a meta-analysis and not the subjects' estimates."],
        ),
    ]
    if "coefficient" in result:
        table = result[["coefficient", "coefficient_lower", "coefficient_upper", "sd"]]
        table = table.to_dataframe(["parameter", "term", "study"]).dropna(subset="coefficient")
        table = table.rename(columns=lambda name: name.removeprefix("coefficient_")).reset_index()
        found.append(Section("Group prior, unconstrained scale, with 95% intervals", table))
    return found

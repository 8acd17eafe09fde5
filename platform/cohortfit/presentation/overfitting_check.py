"""An overfitting check: how well each model predicts trials that it was not fitted to."""

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation._checks import left_out, listed


def sections(result: xr.Dataset) -> list[Section]:
    usable, warnings = comparable(result), left_out(result)
    if len(lost := result["subject"].values[~np.isfinite(result["held_out"].values).all(axis=0)]):
        warnings.append(
            f"Left out because a refit failed or gave a later response no chance: {listed(lost)}."
        )
    if not usable.sizes["subject"]:
        return [Section("Overfitting check", warnings=warnings)]
    table, chance = held_out_table(usable), per_response(usable, "chance")
    if len(poor := table["model"][table["held out"] <= chance]):
        warnings.append(f"On held-out trials, no better than chance: {listed(poor)}.")
    held = result.attrs["hold_out"]
    part = held if isinstance(held, str) else f"{held:.0%} of trials"
    note = (
        f"Each subject's last {part} was held out: {int(usable['held_out_count'].sum()):,} "
        "responses. 'Held out' is their geometric mean probability or density, and 'when fitted' "
        "the same under the fit to all trials. The drop between the two is the optimism of that "
        "fit, with any drift in the subjects. Gaps are in log-likelihood."
    )
    shown = table if len(table) > 1 else table.drop(columns=["gap", "± error"])
    return [Section("Overfitting check", shown, [_verdict(table, chance)], warnings, [note])]


def comparable(result: xr.Dataset) -> xr.Dataset:
    """The subjects who have held-out trials, with a finite score under every model."""
    finite = np.isfinite(result["held_out"].values).all(axis=0)
    return result.isel(subject=finite & (result["held_out_count"].values > 0))


def per_response(usable: xr.Dataset, name: str) -> np.ndarray:
    return np.exp(usable[name].values.sum(axis=-1) / usable["held_out_count"].values.sum())


def held_out_table(usable: xr.Dataset) -> pd.DataFrame:
    """Best first, with the standard error of each gap from its spread over subjects."""
    scores = usable["held_out"].values
    gaps = pd.DataFrame(scores[scores.sum(axis=1).argmax()] - scores)
    columns = {
        "model": usable["model"].values,
        "held out": per_response(usable, "held_out"),
        "when fitted": per_response(usable, "seen"),
        "gap": gaps.sum(axis=1),
        "± error": gaps.std(axis=1) * np.sqrt(gaps.shape[1]),
    }
    return pd.DataFrame(columns).sort_values("gap", kind="stable")


def _verdict(table: pd.DataFrame, chance: np.ndarray) -> str:
    best, against = table.iloc[0], f", where chance is {chance:.3f}" if np.isfinite(chance) else ""
    text = (
        f"{best['model']} predicts held-out responses {'best, ' if len(table) > 1 else ''}at "
        f"{best['held out']:.3f} each ({best['when fitted']:.3f} when fitted to them{against})."
    )
    close = table["model"][1:][~(table["gap"] > 2 * table["± error"])[1:]]
    return text + (f" Within two standard errors of it: {listed(close)}." if len(close) else "")

"""What the learning tasks' summaries and checks share. Each takes a frame of trials in order."""

from collections.abc import Iterable, Iterator

import pandas as pd

from cohortfit.authoring import Fault


def episodes(trials: pd.DataFrame, resets: Iterable[str]) -> pd.Series:
    """A number for each stretch of trials over which learning carries on."""
    keys = [name for name in ("subject", *resets) if name in trials]
    return trials.groupby(keys, sort=False, dropna=False).ngroup()


def stays(choice: pd.Series, episode: pd.Series, series: pd.Series, x: pd.Series) -> pd.DataFrame:
    """Whether each choice is made again on the next trial, where both trials are complete."""
    following = choice.groupby(episode).shift(-1)
    frame = pd.DataFrame({"series": series, "x": x, "value": (following == choice).astype(float)})
    return frame[choice.notna() & following.notna()].dropna()


def blank_inputs(trials: pd.DataFrame, names: Iterable[str], response: str) -> Iterator[Fault]:
    """A column that may be left out has a default. A blank cell in it does not."""
    for name in names:
        if name in trials and (rows := trials[name].isna() & trials[response].notna()).any():
            yield Fault(
                name, rows, "is blank on a trial with a response. Fill it in, or drop the column"
            )

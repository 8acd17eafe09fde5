"""What the benchmarks share. Real cohorts and the two baseline scripts are read from ../shared."""

import sys
import time
from pathlib import Path

import cohortfit as cf

SHARED = Path(__file__).resolve().parents[2] / "shared"
sys.dont_write_bytecode = True
sys.path.append(str(SHARED))  # for `yardstick` and `baseline_em`


def real_cohort(name):
    """A cohort by its file's stem, which starts with its task."""
    return cf.read(SHARED / "data" / f"{name}.csv", task=name.partition("_")[0])


def side_by_side(repeats=5, clock=time.perf_counter, **works):
    """Each work's best time in seconds, after a warm-up. Runs alternate, to share the noise."""
    best = dict.fromkeys(works, float("inf"))
    for repeat in range(repeats + 1):
        for name, work in works.items():
            start = clock()
            work()
            if repeat:
                best[name] = min(best[name], clock() - start)
    return best

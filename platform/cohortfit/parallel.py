"""Threads over subjects. Each subject's work stands alone, so no result depends on their number."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np

from cohortfit.errors import Error

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def thread_count(threads: int | None) -> int:
    """The threads asked for or, by default, the cores that this process may use."""
    if threads is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not isinstance(threads, int | np.integer) or threads < 1:
        raise Error(f"threads must be a whole number from 1, not {threads!r}.")
    return int(threads)


def slices(costs: np.ndarray, budget: float) -> list[slice]:
    """Runs of neighbouring items that each cost about `budget`."""
    bins = (np.cumsum(costs) - costs) // budget
    edges = [0, *(np.flatnonzero(bins[1:] != bins[:-1]) + 1).tolist(), len(costs)]
    return [slice(*pair) for pair in pairwise(edges)]


def thread_map(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """`work` on each item, in order. Inside a worker it runs in place, so calls can nest."""
    items = list(items)
    if threads == 1 or len(items) < 2 or getattr(_worker, "active", False):
        return [work(item) for item in items]
    return list(_pool(threads, os.getpid()).map(work, items))


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process: a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "active", True))

"""Threads over subjects, and jobs over any executor. No result depends on how work is shared."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from cohortfit._base.errors import Error
from cohortfit._base.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()  # `abandoned` is set on a thread while it works for a caller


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
    return list(_threaded(work, list(items), threads))


def run_jobs(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    description: str,
    executor: Any = None,
    threads: int | None = None,
) -> list[Result]:
    """`work` on each item, in order, with a progress bar.

    `executor` is a `concurrent.futures.Executor`, a Dask client or a Dask scheduler's address. By
    default, jobs run on threads.
    """
    items = list(items)
    with one_blas_thread():
        if executor is None:
            results = _threaded(work, items, thread_count(threads))
        else:
            from cohortfit._base.cluster import remote_map

            results = remote_map(executor, work, items)
        return list(track(results, description, len(items)))


def _threaded(work: Callable[[Item], Result], items: list[Item], threads: int) -> Iterator[Result]:
    outer = getattr(_worker, "abandoned", None)
    if outer or threads == 1 or len(items) < 2:
        for item in items:
            if outer and outer.is_set():
                raise CancelledError
            yield work(item)
        return
    abandoned = threading.Event()

    def run(item: Item) -> Result:
        _worker.abandoned = abandoned
        return work(item)

    try:
        yield from _pool(threads, os.getpid()).map(run, items)
    finally:  # after an error or Ctrl-C, running jobs stop at their next piece of work
        abandoned.set()


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process: a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(threads)


_blas_lock, _blas_limit, _blas_users = threading.Lock(), ExitStack(), set[object]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are small and our threads are busy: BLAS's own threads would only fight them."""
    user = object()
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_blas().limit(limits=1, user_api="blas"))
        _blas_users.add(user)
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users.remove(user)
            if not _blas_users:
                _blas_limit.close()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()

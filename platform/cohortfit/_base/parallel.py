"""Threads over subjects, and jobs over any executor. No result depends on how work is shared."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import pairwise
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from cohortfit._base.errors import Error
from cohortfit._base.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()  # `abandoned` is set on a thread while it works for a caller
CONNECT_SECONDS = 10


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
            results = _remote_map(executor, work, items)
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


def _remote_map(executor: Any, work: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
    """`work` on each item, in order. A worker cannot look up a script's plugins: send objects."""
    with _opened(executor) as pool:
        parcels = [cloudpickle.dumps(item) for item in items]
        yield from pool.map(partial(_run, cloudpickle.dumps(work)), parcels)


def _run(work: bytes, item: bytes) -> Any:
    return cloudpickle.loads(work)(cloudpickle.loads(item))


@contextmanager
def _opened(executor: Any) -> Iterator[Executor]:
    """An executor, from itself, a Dask client, or the address of a Dask scheduler."""
    if isinstance(executor, Executor):
        yield executor
    elif hasattr(executor, "get_executor"):
        yield executor.get_executor(pure=False)
    elif isinstance(executor, str):
        with _client(executor) as client:
            yield client.get_executor(pure=False)
    else:
        raise Error(f"Expected an executor, a Dask client or its address, not {executor!r}.")


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise Error("A scheduler needs Dask: install cohortfit with its `cluster` extra.") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"Cannot reach a Dask scheduler at {address!r}: {error}") from None

"""Jobs in other processes, through the standard executor interface."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from typing import Any

import cloudpickle

from cohortfit._base.errors import Error

CONNECT_SECONDS = 10


def remote_map(executor: Any, work: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
    """`work` on each item, in order. A worker cannot look up a script's plugins: send objects."""
    with _opened(executor) as pool:
        yield from pool.map(partial(_run, cloudpickle.dumps(work)), map(cloudpickle.dumps, items))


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

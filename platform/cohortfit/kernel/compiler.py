"""Compiles plain functions with Numba, through a disk cache that is never stale.

Numba's own cache misses edits to a helper in another file, and never hits for a closure. This one
is keyed on all that is compiled in. A damaged entry or an unwritable folder only costs a compile,
and so does a change in the private parts of Numba that saving and loading rest on.
"""

import gc
import hashlib
import inspect
import logging
import os
import pickle
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, update_wrapper
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.registry import CPUDispatcher

import cohortfit.kernel.records  # noqa: F401  (defines the types that steps use)
from cohortfit._base.closure import fingerprint, rebuild
from cohortfit.kernel.inlining import ForInlining

logger = logging.getLogger("cohortfit")

UNUSED = 90 * 24 * 3600  # seconds after which an entry that nobody loads is deleted

_dispatchers: dict[str, Any] = {}
_helpers: dict[bool, dict[str, Any]] = {False: {}, True: {}}  # links and rules serve many models
_lock = threading.Lock()


def cache_folder() -> Path:
    return Path(os.environ.get("COHORTFIT_CACHE") or platformdirs.user_cache_dir("cohortfit"))


@cache
def _toolchain() -> str:
    """The compiler, its settings, and our own extensions to it."""
    extensions = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    settings = sorted(each for each in os.environ.items() if each[0].startswith("NUMBA_"))
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    return hashlib.sha256(repr((extensions, settings, versions)).encode()).hexdigest()


@cache
def _prune(folder: Path) -> None:
    """Each edit of a model, and each upgrade, leaves entries that will never be asked for again."""
    for entry in folder.glob("*.kernel"):
        if time.time() - entry.stat().st_mtime > UNUSED:
            entry.unlink(missing_ok=True)


class DiskCache(NullCache):
    """One file for each signature, holding a checksum and then Numba's compiled result."""

    def __init__(self, key: str) -> None:
        self.key = key

    def _path(self, signature: Any, context: Any) -> Path:
        identity = self.key, _toolchain(), str(signature), context.codegen().magic_tuple()
        return cache_folder() / f"{hashlib.sha256(repr(identity).encode()).hexdigest()}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            from numba.core.compiler import CompileResult
            from numba.core.runtime import rtsys

            entry = (path := self._path(signature, context)).read_bytes()
            with suppress(OSError):
                path.touch()
            if hashlib.sha256(entry[32:]).digest() != entry[:32]:
                return None
            rtsys.initialize(context)
            return CompileResult._rebuild(context, *pickle.loads(entry[32:]))
        except Exception as error:
            logger.debug("Nothing was loaded from the compile cache: %r", error)
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            from numba.core import serialize

            logger.info("Compiled %s.", result.fndesc.qualname)
            if result.library.has_dynamic_globals:  # it holds addresses of this process
                return
            path = self._path(signature, result.target_context)
            payload = serialize.dumps(result._reduce())
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
            Path(file.name).replace(path)
            _prune(path.parent)
        except Exception as error:
            logger.debug("Nothing was saved in the compile cache: %r", error)


class Kernel(CPUDispatcher):
    """Compiled code has no traceback, so an error carries the call, to be run again as Python."""

    written: Any

    def compile(self, signature: Any) -> Any:
        """Compiling makes millions of objects, and looking among them for garbage costs a sixth."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            if collecting:
                gc.enable()

    def __call__(self, *arguments: Any) -> Any:
        try:
            return super().__call__(*arguments)
        except Exception as error:
            vars(error)["compiled_call"] = self.written, arguments
            raise


def dispatcher(function: Any, signature: Any = None, *, reorder: bool = False) -> Any:
    """`function` and its helpers, compiled to run without the GIL.

    Given a signature, it compiles now and for that alone. `reorder` lets sums be vectorised.
    """
    key = fingerprint((function, str(signature), reorder))
    with _lock:
        if key not in _dispatchers:
            flags: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
            flags["fastmath"] = {"reassoc", "contract", "nsz"} if reorder else False
            inline = partial(_helper, flags.copy())
            flags |= {"nopython": True, "nogil": True}
            root = rebuild(function, inline, _helpers[reorder], key[:16])
            compiled = Kernel(root, targetoptions=flags)
            compiled.written, compiled._cache = function, DiskCache(key)
            if signature is not None:
                compiled.compile(signature)
                compiled.disable_compile()
            _dispatchers[key] = compiled
        return _dispatchers[key]


def _helper(flags: dict[str, Any], function: Any) -> Any:
    """LLVM inlines every helper, but only after compiling it alone, with all that it calls.

    The kernel's own lambdas are thin layers around such helpers, so Numba splices them in first.
    """
    code = function.__code__
    ours = code.co_name == "<lambda>" and Path(code.co_filename).parent == Path(__file__).parent
    spliced = "always" if ours and not code.co_flags & inspect.CO_VARARGS else "never"
    alone = {"no_cpython_wrapper": True, "pipeline_class": ForInlining}
    return numba.njit(function, forceinline=True, inline=spliced, **alone, **flags)


def compiled(function: Callable[..., Any], *, reorder: bool = True) -> Callable[..., Any]:
    """Decorate a numerical routine, to compile it and its plain helpers on first use.

    Sums may be reordered so that loops vectorise. NaN and infinity keep their meaning.
    """
    build = cache(lambda: dispatcher(function, reorder=reorder))

    def call(*arguments: Any) -> Any:
        return build()(*arguments)

    call.py_func = function  # type: ignore[attr-defined]
    return update_wrapper(call, function)

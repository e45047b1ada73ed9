"""Numba decorators whose disk cache notices an edit to any compiled source."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic, overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Compiled code allocates nothing, so it can do without Numba's reference counting, which would
# otherwise cost two atomic operations for each array at each call.
# Inlining saves passing every field of every array in a named tuple.
_FLAGS = {"_nrt": False, "forceinline": True, "error_model": "numpy"}
_compiled_modules = {__name__}


def track(function: F) -> F:
    """Note that the module of `function` holds compiled code, so that its callers' caches follow it."""
    _compiled_modules.add(function.__module__)
    return function


def jitable(function: F) -> F:
    """Let compiled code call `function`. From Python it stays an ordinary function."""
    return cast(F, register_jitable(**_FLAGS)(track(function)))


def compiled(function: F) -> F:
    """Compile `function` at its first call, and cache the result on disk."""
    # Numba checks only the function's own file. It names the cache after the function, though, so a
    # digest in the name makes an edit to any other compiled file miss the cache too.
    digest = hashlib.sha256()
    for name in sorted(_reachable(track(function).__module__, set())):
        digest.update(Path(inspect.getfile(sys.modules[name])).read_bytes())
    function.__qualname__ += "_" + digest.hexdigest()[:12]
    try:
        return cast(F, numba.njit(cache=True, nogil=True, **_FLAGS)(function))
    except RuntimeError:  # No folder is writable, not even the user's cache.
        return cast(F, numba.njit(nogil=True, **_FLAGS)(function))


def prefetch(array: Any, index: Any) -> None:
    """In compiled code, start to bring the value at the flat `index` into the cache. From Python, do nothing."""


overload(prefetch, jit_options=_FLAGS)(lambda array, index: lambda array, index: _prefetch(array, index))


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, flag = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        for_reading, second_level, is_data = flag(0), flag(2), flag(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, second_level, is_data])
        return context.get_dummy_value()

    return numba.void(array, numba.intp), generate


@contextmanager
def on_compiling(tell: Callable[[], None]) -> Iterator[None]:
    """Call `tell` once, as soon as some `compiled` function has to be compiled because the cache lacks it."""

    class Listener(event.Listener):  # type: ignore[misc]
        has_told = False

        def on_start(self, started: Any) -> None:
            if not self.has_told and started.data["dispatcher"].py_func.__module__ in _compiled_modules:
                self.has_told = True
                tell()

        def on_end(self, ended: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def _reachable(module: str, found: set[str]) -> set[str]:
    """Add `module` to `found`, with every compiled module that it imports from, at any depth."""
    found.add(module)
    for value in list(vars(sys.modules[module]).values()):
        source = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        if source in _compiled_modules and source not in found:
            _reachable(source, found)
    return found

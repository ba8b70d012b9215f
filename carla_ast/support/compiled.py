"""The one way in which functions are compiled."""

import contextlib
import enum
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core.dispatcher import Dispatcher

_CACHE = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("carla-ast"))

# Inlined and without reference counts (_nrt), passing arrays between kernels is free.
_OPTIONS = {"nogil": True, "error_model": "numpy", "forceinline": True, "_nrt": False, "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with numba. A kernel cannot allocate arrays: its caller hands it the output."""
    return _compile(function)


def fused_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that may fuse a multiplication with an addition."""
    return _compile(function, fastmath={"contract"})


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    compiled = numba.njit(**_OPTIONS, **options)(function)
    users_cache = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_CACHE / _fingerprint(function.__module__))
    try:
        with contextlib.suppress(RuntimeError):  # no folder can be written to, as in a read-only container
            compiled.enable_caching()
    finally:
        numba.config.CACHE_DIR = users_cache
    return cast(Function, compiled)


@functools.cache
def _fingerprint(module_name: str) -> str:
    """Numba only notices edits to a kernel's own file, yet bakes in what that file imports."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(Path(module.__file__ or "").read_bytes() + repr(_OPTIONS).encode())
    for value in list(vars(module).values()):
        if isinstance(value, Dispatcher):
            digest.update(_fingerprint(value.py_func.__module__).encode())
        elif isinstance(value, enum.EnumMeta):
            digest.update(repr(list(value)).encode())
        elif isinstance(value, int | float | tuple):
            digest.update(repr(value).encode())
        elif isinstance(value, type) and issubclass(value, tuple):
            digest.update(repr(getattr(value, "_fields", ())).encode())
    return digest.hexdigest()[:16]

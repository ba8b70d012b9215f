"""The one way in which functions are compiled."""

import enum
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.dispatcher import Dispatcher

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("carla-ast"))


def kernel(function: Function) -> Function:
    """Compile with numba. A kernel cannot allocate arrays: its caller hands it the output."""
    return _compile(function)


def fused_kernel(function: Function) -> Function:
    """A kernel that may fuse a multiplication with an addition."""
    return _compile(function, fastmath={"contract"})


def _compile(function: Function, **options: Any) -> Function:
    users_cache = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_CACHE / _fingerprint(function.__module__))
    try:
        # Without reference counts (_nrt), passing arrays between kernels is free.
        compiler = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False, **options)
        return cast(Function, compiler(function))
    finally:
        numba.config.CACHE_DIR = users_cache


@functools.cache
def _fingerprint(module_name: str) -> str:
    """Numba only notices edits to a kernel's own file, yet bakes in what that file imports."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(Path(module.__file__ or "").read_bytes())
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

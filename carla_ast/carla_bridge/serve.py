"""The far end of `RemoteObject`: builds one object and answers calls to it until standard input closes.

This file runs by its path, also in a user's own environment, so it needs only the standard library of Python 3.7.
"""

from __future__ import annotations

import importlib.util
import os
import pickle
import runpy
import struct
import sys
import traceback
from typing import Any, BinaryIO

PICKLE_PROTOCOL = 4


def _send(stream: BinaryIO, message: Any) -> None:
    body = pickle.dumps(message, PICKLE_PROTOCOL)
    stream.write(struct.pack("!Q", len(body)) + body)  # as `Child.receive_object` reads it
    stream.flush()


def _load(source: str, name: str) -> Any:
    if source.endswith(".py"):
        return runpy.run_path(source)[name]
    _import_our_package()
    return vars(importlib.import_module(source))[name]


def _import_our_package() -> None:
    """By its path. The folder that holds it may also hold libraries that were built for another Python."""
    folder = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    spec = importlib.util.spec_from_file_location("carla_ast", os.path.join(folder, "__init__.py"))
    assert spec
    assert spec.loader
    package = sys.modules["carla_ast"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)


def _trace_of(error: Exception) -> str:
    # Python fails when it looks for a near name to suggest, if this one is not valid Unicode. Before 3.10 it has none.
    name = getattr(error, "name", None)
    if isinstance(error, (AttributeError, NameError)) and isinstance(name, str):
        error.name = name.encode(errors="backslashreplace").decode()
    return traceback.format_exc()


def _serve(source: str, name: str) -> None:
    # Whatever the object or CARLA prints or reads must stay out of the exchange.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    served = None
    reply: tuple[str | None, Any]
    try:
        while True:
            number, method, arguments = pickle.load(requests)
            try:
                served = served or _load(source, name)()
                reply = (None, getattr(served, method)(*arguments))
            except Exception as error:
                reply = (type(error).__name__, (str(error), _trace_of(error)))
            _send(replies, (number, *reply))
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        for stream in (1, 2):  # nobody may be listening any more, and printing must not stop the tidying up
            os.dup2(nowhere, stream)
        if served is not None:
            served.close()
    finally:
        sys.stdout.flush()
        os._exit(0)  # CARLA's destructors can wait for ever on a server that has gone


if __name__ == "__main__":
    sys.path[:] = [
        entry for entry in sys.path if os.path.realpath(entry) != os.path.dirname(os.path.realpath(__file__))
    ]
    _serve(*sys.argv[1:])

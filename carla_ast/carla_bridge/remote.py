"""An object in a process of its own, whose crash or hang becomes an exception."""

import pickle
import sys
from typing import Any

from carla_ast.support.child import GRACE, Child, ChildLost
from carla_ast.support.text import visible

from . import serve

_LAST_WORDS = 2000  # characters


class RemoteError(Exception):
    """What the object raised."""

    def __init__(self, kind: str, message: str, trace: str) -> None:
        super().__init__(visible(message))
        self.kind = kind
        self.trace = visible(trace)


class RemoteObject:
    def __init__(
        self, source: str, name: str, python: str = sys.executable, environment: dict[str, str] | None = None
    ) -> None:
        """`source` is our module or a .py file, and `name` a class in it whose `close` is called however we end."""
        self._child = Child([python, serve.__file__, source, name], dies_with_us=False, environment=environment)
        self._calls = 0

    def call(self, method: str, *arguments: Any, timeout: float) -> Any:
        self._calls += 1
        self._child.send(pickle.dumps((self._calls, method, arguments), serve.PICKLE_PROTOCOL))
        answered = None
        try:
            while answered != self._calls:  # the replies to calls that were interrupted are dropped
                answered, failure, result = self._child.receive_object(timeout)
        except ChildLost as error:
            self._child.close(grace=0.0)
            words = self._child.last_words[-_LAST_WORDS:]
            raise ChildLost(f"{error}. It last printed:\n{words}" if words else str(error), error.status) from None
        if failure:
            raise RemoteError(failure, *result)
        return result

    def close(self, timeout: float = GRACE) -> None:
        self._child.close(timeout)

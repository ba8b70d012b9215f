"""An object in a process of its own, whose crash or hang becomes an exception."""

import contextlib
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from typing import Any, BinaryIO, cast

from . import serve

LOG_TAIL = 2000  # bytes


class ChildRaised(Exception):
    def __init__(self, kind: str, message: str, trace: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.trace = trace


class ChildLost(Exception):
    """The process has ended or stopped answering. The message continues a sentence about it."""


class Child:
    def __init__(
        self, source: str, name: str, python: str = sys.executable, environment: dict[str, str] | None = None
    ) -> None:
        """`source` is a module or a .py file, and `name` a class in it that has a `close` method."""
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in close)
        # In a session of its own, Ctrl-C reaches only us, and the child is left to tidy up.
        self._process = subprocess.Popen(
            [python, serve.__file__, source, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
            start_new_session=True,
        )
        self._requests = cast(BinaryIO, self._process.stdin)
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._owed = 0
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        with cast(BinaryIO, self._process.stdout) as replies, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(replies))
        self._replies.put(None)

    def send(self, method: str, *arguments: Any) -> None:
        self._owed += 1
        with contextlib.suppress(OSError):  # `receive` reports a child that has gone
            serve.send(self._requests, (method, arguments))

    def receive(self, timeout: float) -> Any:
        """The result of the latest call. Those of calls that were interrupted are dropped."""
        while self._owed:
            try:
                reply = self._replies.get(timeout=timeout)
            except queue.Empty:
                self._process.kill()
                raise ChildLost(f"gave no answer in {timeout:g} s{self._last_words()}") from None
            if reply is None:
                self._replies.put(None)
                status = self._process.wait()
                cause = signal.Signals(-status).name if status < 0 else f"exit status {status}"
                raise ChildLost(f"ended with {cause}{self._last_words()}")
            self._owed -= 1
        failure, result = reply
        if failure:
            raise ChildRaised(failure, *result)
        return result

    def call(self, method: str, *arguments: Any, timeout: float) -> Any:
        self.send(method, *arguments)
        return self.receive(timeout)

    def _last_words(self) -> str:
        self._log.seek(max(0, self._log.seek(0, 2) - LOG_TAIL))
        words = self._log.read().decode(errors="replace").strip()
        return f". It last printed:\n{words}" if words else ""

    def close(self, timeout: float) -> None:
        with contextlib.suppress(OSError):
            self._requests.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout)
        self._process.kill()
        self._process.wait()
        self._log.close()

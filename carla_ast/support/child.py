"""A child process under supervision: its pipes, its last words, and its end."""

import codecs
import contextlib
import os
import pickle
import select
import signal
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from carla_ast.masking import masked_stream
from carla_ast.support.text import visible

HEADER = struct.Struct("!Q")  # the length of the pickle that follows
GRACE = 3.0  # s for which we wait on a process that was asked to leave
_CHUNK = 1 << 16
_TAIL = 8000  # characters
_GLANCE = 200  # ms between checks that it still lives, since its own children may hold its pipes open
_SIGNAL_NAMES = {member.value: member.name for member in signal.Signals}


class ChildLost(Exception):
    """The process is of no more use. The message continues a sentence about it."""

    def __init__(self, how: str, status: int | None = None) -> None:
        super().__init__(how)
        self.status = status  # negative for a signal; None if it still runs


class ChildHung(ChildLost):
    pass


class Child:
    """It has a session of its own, so Ctrl-C reaches only us."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        dies_with_us: bool,
        echo: Callable[[str], None] = lambda text: None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """If we are killed, it dies with all that it started, or else sees its input end and can tidy up.

        `echo` is handed what it writes to standard error, with surrogates for the bytes that are not UTF-8.
        """
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        self._process = subprocess.Popen(
            command, 0, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
        )
        self._sentry = None
        if dies_with_us:  # however we end, even by SIGKILL, the sentry's input closes
            sentry = ["/bin/sh", "-c", f"read _; kill -s KILL -- -{self._process.pid}"]
            self._sentry = subprocess.Popen(sentry, stdin=pipe, stdout=quiet, stderr=quiet, start_new_session=True)
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        os.set_blocking(self._input.fileno(), False)
        self._unsent, self._unread, self._tail = bytearray(), bytearray(), ""
        self._listener = threading.Thread(target=self._listen, args=(echo,), daemon=True)
        self._listener.start()

    @property
    def last_words(self) -> str:
        """The end of its standard error, which is complete once it is closed."""
        return visible(self._tail).strip()

    def send(self, message: bytes) -> None:
        """It goes out during `receive`, so that neither side blocks on a full pipe."""
        self._unsent += message

    def receive(self, since: float, patience: float) -> bytes:
        """The next bytes of its output, which are due `patience` seconds after the monotonic time `since`."""
        while not self._output.closed:
            poll = select.poll()
            poll.register(self._output, select.POLLIN)
            if self._unsent and self._write():
                poll.register(self._input, select.POLLOUT)
            events = poll.poll(_GLANCE)
            if time.monotonic() > since + patience and not events:
                raise ChildHung(f"gave no answer within {patience:.3g} s")
            if any(descriptor == self._output.fileno() for descriptor, _ in events):
                if received := self._output.read(_CHUNK):
                    return received
                break
            if not events and self._process.poll() is not None:
                break
        status = self.wait(GRACE)
        if status is None:
            raise ChildLost("closed its standard output")
        if status >= 0:
            raise ChildLost(f"exited with status {status}", status)
        raise ChildLost(f"died of {_SIGNAL_NAMES.get(-status, 'a signal')} ({signal.strsignal(-status)})", status)

    def receive_object(self, patience: float) -> Any:
        """From a process whose output is pickles, each after its HEADER."""
        unread, since = self._unread, time.monotonic()
        while len(unread) < HEADER.size or len(unread) < (end := HEADER.size + HEADER.unpack_from(unread)[0]):
            unread += self.receive(since, patience)
        self._unread = unread[end:]
        return pickle.loads(unread[HEADER.size : end])

    def signal(self, number: int) -> None:
        """To it, and to all that it started."""
        if not self._output.closed:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)

    def wait(self, seconds: float) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode

    def close(self, grace: float = GRACE) -> None:
        """The end of its input asks it to leave, and after `grace` seconds it is killed."""
        if self._output.closed:
            return
        self._input.close()
        try:
            self.wait(grace)
        except BaseException:
            if self._sentry:  # else a second Ctrl-C still leaves it to tidy up
                self._kill()
            raise
        self._kill()

    def _kill(self) -> None:
        self.signal(signal.SIGKILL)
        self._output.close()
        if self._sentry:
            self._sentry.kill()
            self._sentry.communicate()
        self._process.wait()
        self._listener.join(GRACE)

    def _write(self) -> bool:
        """Whether some is still to be sent."""
        try:
            del self._unsent[: self._input.write(self._unsent) or 0]
        except BrokenPipeError:
            self._unsent.clear()
        return bool(self._unsent)

    def _listen(self, echo: Callable[[str], None]) -> None:
        assert self._process.stderr
        with self._process.stderr as stream:
            texts = codecs.iterdecode(iter(lambda: stream.read(_CHUNK), b""), "utf-8", "surrogateescape")
            for text in masked_stream(texts):
                self._tail = (self._tail + text)[-_TAIL:]
                echo(text)

"""A planner's process: its pipes, its log, and its end."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from carla_ast.errors import InputError
from carla_ast.masking import masked_stream
from carla_ast.sut.decider import Hung, Killed, Lost

_CHUNK = 1 << 16
_TAIL_BYTES, _TAIL_LINES = 8000, 30
# What a Python planner's crash dump says of us
_OUR_LINES = (f'  File "{Path(__file__).parent}{os.sep}', '  File "<string>"', "Extension modules:")
_GLANCE = 200  # ms between checks that it still lives, since its own children may hold its pipes open
_LAST_WORDS, _GRACE = 0.5, 3.0  # s for which we wait on a process that is dying, and on one that was asked to leave


class BrokenError(Exception):
    """The process is of no more use."""

    def __init__(self, fault: Lost) -> None:
        super().__init__(fault)
        self.fault = fault


class Child:
    def __init__(self, command: Sequence[str], log: Path | None) -> None:
        """What it writes to standard error goes to the end of `log`, or else to ours."""
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        except OSError as error:
            hint = f" Did you mean ./{command[0]}?" if "/" not in command[0] and Path(command[0]).is_file() else ""
            raise InputError(f"Cannot start the planner {command[0]}: {error.strerror}.{hint}") from None
        # However we end, even by SIGKILL, the sentry's input closes, and it kills the planner and all that it started.
        sentry = ["/bin/sh", "-c", f"read _; kill -s KILL -- -{self._process.pid}"]
        quiet = subprocess.DEVNULL
        self._sentry = subprocess.Popen(sentry, stdin=pipe, stdout=quiet, stderr=quiet, start_new_session=True)
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        os.set_blocking(self._input.fileno(), False)
        self._unsent = bytearray()
        self._log, self._tail = log, b""
        self._scribe = threading.Thread(target=self._keep_log, daemon=True)
        self._scribe.start()

    def send(self, message: bytes) -> None:
        """It goes out during `receive`, so that neither side blocks on a full pipe."""
        self._unsent += message

    def receive(self, since: float, patience: float, hint: str = "") -> bytes:
        """The next bytes of its output, which are due `patience` seconds after the monotonic time `since`."""
        while True:
            poll = select.poll()
            poll.register(self._output, select.POLLIN)
            if self._unsent and self._write():
                poll.register(self._input, select.POLLOUT)
            events = poll.poll(_GLANCE)
            if time.monotonic() > since + patience and not events:
                self.signal(signal.SIGUSR1)  # a Python planner prints where it is
                self._wait(_LAST_WORDS)
                raise self.broken(Hung, f"The planner gave no answer within {patience:.3g} s.{hint}")
            if any(descriptor == self._output.fileno() for descriptor, _ in events):
                if received := self._output.read(_CHUNK):
                    return received
                raise self._ended()
            if not events and self._process.poll() is not None:
                raise self._ended()

    def broken(self, kind: type[Lost], cause: str) -> BrokenError:
        """Ends the process. The fault is its last output, and then the cause."""
        self.close(grace=0.0)
        if self._log:
            append_to_log(self._log, f"[carla-ast] {cause}\n".encode())
        lines = self._tail.decode(errors="replace").strip().splitlines()
        tail = [line for line in lines if not line.startswith(_OUR_LINES)][-_TAIL_LINES:]
        return BrokenError(kind("\n".join([*tail, cause])))

    def signal(self, number: int) -> None:
        if not self._output.closed:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)

    def close(self, grace: float = _GRACE) -> None:
        """The end of its input asks it to leave."""
        if self._output.closed:
            return
        try:
            self._input.close()
            self._wait(grace)
        finally:
            self.signal(signal.SIGKILL)
            self._output.close()
            self._sentry.kill()
            self._sentry.communicate()
            self._process.wait()
            self._scribe.join(_GRACE)

    def _write(self) -> bool:
        """Whether some is still to be sent."""
        try:
            del self._unsent[: self._input.write(self._unsent) or 0]
        except BrokenPipeError:
            self._unsent.clear()
        return bool(self._unsent)

    def _wait(self, seconds: float) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode

    def _ended(self) -> BrokenError:
        status = self._wait(_GRACE)
        if status is None:
            return self.broken(Lost, "The planner closed its standard output.")
        # A shell reports its child's signal as 128 more.
        kind = Killed if -status in (signal.SIGKILL, signal.SIGTERM) or status in (137, 143) else Lost
        how = f"exited with status {status}" if status >= 0 else f"died: {signal.strsignal(-status)}"
        return self.broken(kind, f"The planner's process {how}.")

    def _keep_log(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stream:
            for written in masked_stream(iter(lambda: stream.read(_CHUNK), b"")):
                self._tail = (self._tail + written)[-_TAIL_BYTES:]
                append_to_log(self._log, written)


def append_to_log(log: Path | None, text: bytes) -> None:
    # A log that cannot be written must not block the planner.
    with contextlib.suppress(OSError, ValueError):
        if log is None:
            sys.stderr.write(text.decode(errors="replace"))
        elif text:
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("ab") as file:
                file.write(text)

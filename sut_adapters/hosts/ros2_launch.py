"""The node's process. It shares our process group and our standard error, so it dies with us and its output is kept."""

from __future__ import annotations

import atexit
import contextlib
import signal
import subprocess
import sys
from typing import NoReturn

from line_protocol import SettingError

_GRACE = 2.0  # s; less than the bridge itself is given to leave


class LaunchedNode:
    def __init__(self, command: list[str]) -> None:
        try:
            self._process = subprocess.Popen(command)
        except OSError as error:
            raise SettingError(f"--sut-arg launch: cannot start {command[0]}: {error.strerror}.") from None
        atexit.register(self._stop)

    def check(self) -> None:
        """Leaves if the node has, with its status, so that a node that was killed from outside counts as that."""
        if (status := self._process.poll()) is None:
            return
        if status < 0:
            give_up(f"The ROS node died of signal {-status} ({signal.strsignal(-status)}).", 128 - status)
        give_up(f"The ROS node exited with status {status}.", status or 1)

    def _stop(self) -> None:
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE)
        self._process.kill()  # rclpy sometimes hangs as it shuts down
        self._process.wait()


def give_up(why: str, status: int = 1) -> NoReturn:
    """The search then shows our last output, starts the bridge and the node again, and plays the episode again."""
    print(why, file=sys.stderr, flush=True)
    sys.exit(status)

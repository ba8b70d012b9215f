"""A time-out for a Python planner in our own process. It can break a loop or a wait, but not compiled code."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from carla_ast.sut.decider import HangError, is_ours

_GLANCES = 10  # in each time-out


@contextmanager
def watching(timeout: float | None) -> Iterator[None]:
    """Raises HangError inside any one call to the planner that takes longer, unless a debugger is at work."""
    usable = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if timeout is None or not usable or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    call, since = None, 0.0

    def glance(_: int, frame: FrameType | None) -> None:
        nonlocal call, since
        if (current := _planners_call(frame)) is not call or sys.gettrace():
            call, since = current, time.monotonic()
        elif call and time.monotonic() > since + timeout:
            raise HangError(f"The planner gave no answer within {timeout:.3g} s.")

    earlier = signal.signal(signal.SIGALRM, glance)
    signal.setitimer(signal.ITIMER_REAL, timeout / _GLANCES, timeout / _GLANCES)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def _planners_call(frame: FrameType | None) -> FrameType | None:
    """The frame in which a decider has called the planner's own code."""
    while frame and (caller := frame.f_back):
        if caller.f_code.co_name in ("_decide", "_reset") and is_ours(caller.f_code.co_filename):
            return None if is_ours(frame.f_code.co_filename) else frame
        frame = caller
    return None

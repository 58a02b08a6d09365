"""Ending a child process when its parent dies, however the parent dies."""

import _thread
import fcntl
import os
import signal
from collections.abc import Callable


def end_with_parent(lifeline: int, tidy: Callable[[], object] | None = None) -> None:
    """`lifeline` is the reading end of a pipe that the parent holds open and writes nothing to."""

    def wait_and_die() -> None:
        os.read(lifeline, 1)
        if tidy:
            tidy()
        os.kill(os.getpid(), signal.SIGKILL)

    # A thread cannot run while code is stuck in C, so Linux is asked to send the signal itself.
    if not tidy and hasattr(fcntl, "F_SETSIG"):
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    _thread.start_new_thread(wait_and_die, ())

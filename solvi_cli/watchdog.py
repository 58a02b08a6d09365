"""A second process that keeps the command's ending honest, whatever a spec's code does.

Python handles a signal only between instructions, so code that is stuck in C, as in a runaway
regular expression, never sees SIGTERM. Code can also end the process as if all had passed.
"""

import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from solvi_cli.lifeline import end_with_parent

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_GRACE_SECONDS = 6
_FINISHED = b"\0"  # no signal has this number
_SUCCESSES = (0, 3)
_BAD_SPEC = 2
_exit = os._exit


class Watchdog:
    """Python's own C handler writes each signal's number to a pipe, which the watchdog reads."""

    def __init__(self, supervises: bool) -> None:
        """If it `supervises`, the command runs in the child, and even a native exit is judged.

        Otherwise the command keeps the process id that its caller knows, and the child watches.
        """
        self._command = os.getpid()
        self._status: int | None = None
        events, self._events = os.pipe()
        lifeline, held_by_parent = os.pipe()
        self._child = os.fork()
        if supervises == bool(self._child):
            os.close(self._events)
            if supervises:
                _supervise(self._child, events)
            _watch_parent(self._command, events)
        os.close(events)
        os.close(held_by_parent)
        if supervises:
            self._command = os.getpid()
            end_with_parent(lifeline)
        os.set_blocking(self._events, False)
        signal.set_wakeup_fd(self._events, warn_on_full_buffer=False)
        os.register_at_fork(after_in_child=self._disconnect)
        os._exit = self._exit

    def finish(self, status: int) -> None:
        """The command has come to its own end. No exit handler can now turn that into a success."""
        if os.getpid() == self._command:
            self._status = status
            with suppress(OSError):
                os.write(self._events, _FINISHED + bytes([status % 256]))
                if self._child:
                    os.waitpid(self._child, 0)

    def _exit(self, status: int) -> NoReturn:
        _exit(_judged(status, self._status) if os.getpid() == self._command else status)

    def _disconnect(self) -> None:
        """A forked worker's signals are its own."""
        if self._events >= 0:
            signal.set_wakeup_fd(-1)
            os.close(self._events)
            self._events = -1


def _watch_parent(command: int, events: int) -> NoReturn:
    _handle_stop_signals(lambda _: None)
    _watch(command, events)
    _exit(0)


def _supervise(command: int, events: int) -> NoReturn:
    _handle_stop_signals(lambda number: os.kill(command, number))
    intended = _watch(command, events)
    status = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
    if status == -signal.SIGKILL:
        os.kill(os.getpid(), signal.SIGKILL)
    _exit(128 - status if status < 0 else _judged(status, intended))


def _watch(command: int, events: int) -> int | None:
    """The status that the command finished with, if it did. One that will not stop is killed."""
    deadline = None
    while select.select([events], [], [], deadline and max(0, deadline - time.monotonic()))[0]:
        event = os.read(events, 1)
        if event in (b"", _FINISHED):
            return os.read(events, 1)[0] if event else None
        if event[0] in STOP_SIGNALS:
            deadline = deadline or time.monotonic() + _GRACE_SECONDS
    os.kill(command, signal.SIGKILL)
    _say("killed, since a part was stuck and did not stop; a run goes on with --resume")
    return None


def _handle_stop_signals(handle: Callable[[int], None]) -> None:
    def handler(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            handle(number)

    for number in STOP_SIGNALS:
        signal.signal(number, handler)


def _judged(status: int, intended: int | None) -> int:
    if status % 256 not in _SUCCESSES:
        return status
    if intended is not None:
        return intended
    _say(f"the spec's code ended the process with status {status} before the command had finished")
    return _BAD_SPEC


def _say(message: str) -> None:
    with suppress(OSError):
        os.write(2, f"solvi: {message}\n".encode())

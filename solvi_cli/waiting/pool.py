"""Daemon threads that are started as work needs them, and end when they have been idle."""

import math
import sys
import threading
from collections import deque
from collections.abc import Callable

from solvi_cli.waiting.forks import reset_now_and_after_fork

_IDLE_SECONDS = 2
_SWITCH_SECONDS_PER_THREAD = 50e-6
_USUAL_SWITCH_SECONDS = sys.getswitchinterval()


class Pool:
    """No work waits behind other work that blocks, and yet quick work needs only one thread.

    While work is queued, one spare thread is always on its way. It gets the GIL as soon as the
    others block, takes the next work and calls the next spare. If they never block, it finds the
    queue empty.
    """

    def __init__(self, max_threads: float = math.inf) -> None:
        self._max_threads = max_threads
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._queue: deque[Callable[[], object]] = deque()
        self._lock = threading.Lock()
        self._idle: list[threading.Lock] = []  # each thread sleeps on a lock of its own
        self._threads = 0
        self._spare_called = False

    def start(self, work: Callable[[], object]) -> None:
        """`work` must not raise."""
        self._queue.append(work)
        if not self._spare_called:
            self._call_spare()

    def _call_spare(self) -> None:
        with self._lock:
            if self._spare_called or not (self._idle or self._threads < self._max_threads):
                return
            self._spare_called = True
            if self._idle:
                self._idle.pop().release()
                return
            self._threads += 1
        try:
            _Thread(self._serve).start()
        except RuntimeError:  # the system allows no more, so the work waits for one of the others
            with self._lock:
                self._threads -= 1
                self._spare_called = False
            if not self._threads:
                raise

    def _serve(self) -> None:
        sleep = threading.Lock()
        sleep.acquire()
        self._spare_called = False
        _fit_switch_interval()
        while self._work_once() or self._rest(sleep):
            pass
        _fit_switch_interval()

    def _work_once(self) -> bool:
        try:
            work = self._queue.popleft()
        except IndexError:
            return False
        if self._queue and not self._spare_called:
            self._call_spare()
        work()
        return True

    def _rest(self, sleep: threading.Lock) -> bool:
        """False if the thread is no longer needed."""
        with self._lock:
            if self._queue:
                return True
            self._idle.append(sleep)
        if not sleep.acquire(timeout=_IDLE_SECONDS):
            with self._lock:
                if not sleep.acquire(blocking=False):
                    self._idle.remove(sleep)
                    self._threads -= 1
                    return False
        self._spare_called = False
        return True


class _Thread(threading.Thread):
    """Its `start` does not wait for it to run.

    That wait passes the GIL to and fro, which doubles the time that a thousand rows take to start.
    """

    def __init__(self, work: Callable[[], object]) -> None:
        super().__init__(target=work, name="solvi", daemon=True)
        self._started = _NotAwaited()


class _NotAwaited(threading.Event):
    def wait(self, timeout: float | None = None) -> bool:
        return True


def _fit_switch_interval() -> None:
    """A thread that waits for the GIL wakes once an interval to ask for it.

    When a thousand rows get their replies together, that asking alone would fill every core.
    """
    needed = threading.active_count() * _SWITCH_SECONDS_PER_THREAD
    if needed > _USUAL_SWITCH_SECONDS / 2:
        sys.setswitchinterval(max(needed, _USUAL_SWITCH_SECONDS))


shared_pool = Pool()

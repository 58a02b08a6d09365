"""Daemon threads that are started as work needs them, and end when they have been idle."""

import math
import sys
import threading
from collections import deque
from collections.abc import Callable

from solvi_cli.waiting.forks import reset_now_and_after_fork

_IDLE_SECONDS = 2
_SWITCH_SECONDS_PER_THREAD = 50e-6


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
        self._threads = self._kept = 0
        self._spare_called = False

    def start(self, work: Callable[[], object]) -> None:
        """`work` must not raise."""
        self._queue.append(work)
        if not self._spare_called:
            self._call_spare()

    def keep(self, count: int) -> None:
        """Have so many threads ready, however long they are idle."""
        with self._lock:
            self._kept = count
            while self._idle:  # so that each sleeps anew, for ever or not
                self._idle.pop().release()
            missing = max(int(min(count, self._max_threads)) - self._threads, 0)
            self._threads += missing
        for _ in range(missing):
            self._start_thread()

    def _call_spare(self) -> None:
        with self._lock:
            if self._spare_called or not (self._idle or self._threads < self._max_threads):
                return
            self._spare_called = True
            if self._idle:
                self._idle.pop().release()
                return
            self._threads += 1
        self._start_thread()

    def _start_thread(self) -> None:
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
        _switch_interval.add_busy(1)
        while self._work_once() or self._rest(sleep):
            pass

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
            seconds = -1 if len(self._idle) <= self._kept else _IDLE_SECONDS
        _switch_interval.add_busy(-1)
        if not sleep.acquire(timeout=seconds):
            with self._lock:
                if not sleep.acquire(blocking=False):
                    self._idle.remove(sleep)
                    self._threads -= 1
                    return False
        self._spare_called = False
        _switch_interval.add_busy(1)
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


class _SwitchInterval:
    """Grows with the busy threads, as each that waits for the GIL wakes once an interval to ask.

    When a thousand rows get their replies together, that asking alone would fill every core.
    """

    def __init__(self) -> None:
        self._usual = sys.getswitchinterval()
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._busy = 0

    def add_busy(self, threads: int) -> None:
        self._busy += threads
        if (needed := self._busy * _SWITCH_SECONDS_PER_THREAD) > self._usual / 2:
            sys.setswitchinterval(max(needed, self._usual))


_switch_interval = _SwitchInterval()
shared_pool = Pool()

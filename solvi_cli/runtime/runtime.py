"""A loaded spec at work inside an application or a server."""

import itertools
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any

from solvi_cli.binding.originals import Originals
from solvi_cli.engine.tape import Recording
from solvi_cli.errors import BadRow, Closed
from solvi_cli.models.gateway import Gateway
from solvi_cli.runtime.call import Call, Limits
from solvi_cli.runtime.job import Job
from solvi_cli.runtime.recorder import Recorder
from solvi_cli.spec.loader import Spec, load_spec, relink
from solvi_cli.trace.in_flight import rows_in_flight
from solvi_cli.trace.records import Decision
from solvi_cli.waiting.forks import reset_now_and_after_fork
from solvi_cli.waiting.pending import Pending
from solvi_cli.waiting.pool import Pool, shared_pool
from solvi_cli.waiting.threads import Task

NO_LIMITS = Limits()
MAX_ROWS_AT_ONCE = 2048  # each has a thread while it waits; further rows queue
_STOPPING_SECONDS = 2


class Runtime:
    """Decides rows for any number of threads and event loops, and in forked children.

    A decision is returned only once it is in the trace. An outage is a decision; a bad row or a
    trace that cannot be written raises.
    """

    def __init__(
        self,
        path: Path,
        gateway: Gateway,
        trace: Path | None = None,
        questions: Sequence[str] | None = None,
    ) -> None:
        self.gateway = gateway
        originals = Originals()
        try:
            self._spec: Spec | None = load_spec(path, gateway, originals=originals)
        except BaseException:
            originals.close()
            raise
        self._questions = questions
        self._jobs: dict[str, Job] = {}
        self._trace = trace and trace.absolute()
        self._recorder = Recorder(self._trace) if self._trace else None
        self._in_flight = rows_in_flight(self._trace) if self._trace else None
        self._numbers = itertools.count(1)
        self._pool = Pool(MAX_ROWS_AT_ONCE)
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._lock = threading.Lock()
        # Whoever takes a call out of here settles it: its thread, its deadline or `close`.
        self._under_way: dict[Call, bool] = {}
        # Calls of plain functions, by number. One becomes a `Call` only if it is stopped.
        self._plain_under_way: dict[int, tuple[Job, dict[str, Any]]] = {}
        self._stopped: dict[int, Call] = {}

    @property
    def spec(self) -> Spec:
        if self._spec is None:
            raise Closed
        return self._spec

    def decide(self, command: str, row: Mapping[str, Any], limits: Limits = NO_LIMITS) -> Decision:
        """`command` is run, ask, refine or search. Without a timeout it runs on this thread."""
        job = self._ready_job(command) or self.prepare(command)
        if job.has_only_calls and limits is NO_LIMITS and type(row) is dict:
            inputs = job.spec.inputs
            if inputs.may_be_nan:
                row = inputs.without_nans(row)
            if not (inputs.masks or inputs.documents):  # admitting such a row can take a while
                admitted = row if inputs.admits_any_row else inputs.admit(row)
                return self._decide_plainly(job, admitted)
        if not (self._in_flight and job.may_wait):
            return self._decide(job, row, limits)
        with self._in_flight.holding():
            return self._decide(job, row, limits)

    def _decide(self, job: Job, row: Mapping[str, Any], limits: Limits) -> Decision:
        call = self._open(job, row, limits)
        if limits.timeout is not None:
            self._start(call)
            if not call.wait(limits.timeout):
                self._stop(call, _too_late(limits.timeout))
            return call.result()
        try:
            decision = copy_context().run(call.decide)
        except BaseException:
            if self._take(call):
                raise
            return call.result()
        if not self._take(call):
            return call.result()
        if self._recorder:
            files = call.attachments(decision) if "attachments" in decision else ()
            decision["hash"] = self._recorder.writer(job).append_record(decision, files)
        return decision

    async def adecide(
        self,
        command: str,
        row: Mapping[str, Any],
        limits: Limits = NO_LIMITS,
        earlier: Recording | None = None,
    ) -> Decision:
        """Never blocks the loop. Cancelling it stops the row's requests, and records nothing.

        `earlier` holds replies that were already paid for.
        """
        if (job := self._ready_job(command)) is None:
            job = await Task[Job](partial(self.prepare, command))
        if not (self._in_flight and job.may_wait):
            return await self._adecide(job, row, limits, earlier)
        with self._in_flight.holding():
            return await self._adecide(job, row, limits, earlier)

    async def _adecide(
        self, job: Job, row: Mapping[str, Any], limits: Limits, earlier: Recording | None
    ) -> Decision:
        self._start(call := self._open(job, row, limits, earlier))
        if limits.timeout is None:
            return await call
        import asyncio

        stop = partial(self._stop, call, _too_late(limits.timeout))
        timer = asyncio.get_running_loop().call_later(limits.timeout, stop)
        try:
            return await call
        finally:
            timer.cancel()

    def stop_calls(self, why: str) -> None:
        """End those under way as outages."""
        for number in self._plain_under_way.copy():
            with self._lock:
                if plain := self._plain_under_way.pop(number, None):
                    call = Call(plain[0], number, {}, NO_LIMITS, self._cancel)
                    self._stopped[number], self._under_way[call] = call, True
                    call.note_admitted(plain[1])
        for call in self._under_way.copy():
            self._stop(call, why)

    def close(self, grace: float = 0) -> None:
        """Refuse new calls, give those under way `grace` seconds, and end the rest as outages."""
        with self._lock:
            spec, self._spec, self._jobs = self._spec, None, {}
        if spec is None:
            return
        deadline = time.monotonic() + grace
        while (self._under_way or self._plain_under_way) and time.monotonic() < deadline:
            time.sleep(0.01)
        self.stop_calls("the spec was closed")
        self.gateway.close()
        spec.linker.originals.close()
        if self._recorder:
            self._recorder.close()

    async def aclose(self, grace: float = 0) -> None:
        import asyncio

        await asyncio.shield(Task(partial(self.close, grace)))

    def _decide_plainly(self, job: Job, row: dict[str, Any]) -> Decision:
        """Nothing in such a row can be cancelled, and a `Call` would add a quarter to its time."""
        self._plain_under_way[number := next(self._numbers)] = job, row
        try:
            decision = job.decide(number if (row_id := row.get("id")) is None else row_id, row)
        finally:
            is_in_time = self._plain_under_way.pop(number, None)
        if not is_in_time:
            with self._lock:
                call = self._stopped.pop(number)
            return call.result()
        if self._recorder:
            decision["hash"] = self._recorder.writer(job).append_record(decision)
        return decision

    def _ready_job(self, command: str) -> Job | None:
        job = self._jobs.get(command)
        if job and (learned := job.spec.linker.learned_files).stamps and learned.have_changed():
            return None
        return job

    def prepare(self, command: str) -> Job:
        """The job, with the memories and calibrations as they are now. May take a while."""
        with self._lock:
            if self.spec.linker.learned_files.have_changed():
                self._spec, self._jobs = self.relinked(), {}
                if self._recorder:
                    self._recorder.end_runs(keep={call.job for call in self._under_way.copy()})
            if command not in self._jobs:
                job = Job(self.spec, command, self._questions, is_batch=False)
                if self._recorder:
                    self._recorder.writer(job)  # so that a bad trace shows before anything is paid
                self._jobs[command] = job
            return self._jobs[command]

    def relinked(self) -> Spec:
        """What decides from now on, as a memory or a calibration has changed."""
        return relink(self.spec)

    def _open(
        self, job: Job, row: Mapping[str, Any], limits: Limits, earlier: Recording | None = None
    ) -> Call:
        if type(row) is not dict:
            if not isinstance(row, Mapping):
                raise BadRow(f"a row is a dict of inputs, not a {type(row).__name__}")
            row = dict(row)
        if limits.max_cost is not None:
            self.gateway.require_prices("max_cost")
        call = Call(job, next(self._numbers), row, limits, self._cancel, earlier)
        self._under_way[call] = True
        return call

    def _start(self, call: Call) -> None:
        call.task = Task(partial(self._work, call), self._pool)

    def _work(self, call: Call) -> None:
        try:
            if call.scope.cancelled:
                return
            decision = call.decide()
        except BaseException as error:
            if self._take(call):
                call.set_error(error)
        else:
            if self._take(call):
                self._record(call, decision)

    def _take(self, call: Call) -> bool:
        return self._under_way.pop(call, False)

    def _record(self, call: Call, decision: Decision) -> None:
        if self._recorder:
            self._recorder.add(call, decision)
        else:
            call.set_result(decision)

    def _cancel(self, call: Call) -> bool:
        """False if it was decided first."""
        if not self._take(call):
            return False
        call.scope.cancel()
        if call.task:
            shared_pool.start(partial(_interrupt_unless_it_ends, call.task))
        return True

    def _stop(self, call: Call, why: str) -> None:
        if self._cancel(call):
            try:
                stopped = call.stopped(why)
            except Exception as error:
                call.set_error(error)
            else:
                self._record(call, stopped)


def _too_late(timeout: float) -> str:
    return f"no decision within this call's timeout of {timeout:g} s"


def _interrupt_unless_it_ends(task: Pending[None]) -> None:
    """A cancelled row ends by itself at its next wait, but a busy loop never gets there."""
    with suppress(TimeoutError):
        task.result(_STOPPING_SECONDS)

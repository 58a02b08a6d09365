"""Recording one run in a trace, beside other threads and processes."""

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from solvi_cli.errors import Outage
from solvi_cli.trace import chain
from solvi_cli.trace.live_file import LiveFile, refuse_other_files
from solvi_cli.trace.long_texts import record_bytes
from solvi_cli.trace.opening import start_of
from solvi_cli.trace.records import FORMAT, Header
from solvi_cli.trace.recovery import Tail
from solvi_cli.trace.times import now
from solvi_cli.values.jsontext import Json, dumps

_LARGE_BATCH = 256  # records


class TraceWriter:
    """One run: a header, the records, and a closing line.

    Once `append` returns, its lines outlive this process, however it ends. Any thread may append.
    A forked child gets a run of its own, and so does the new file after a rotation.
    """

    def __init__(self, path: Path, header: Header, resuming: bool = False) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._header, self._resuming = header, resuming
        self._file = LiveFile(path)
        self._lock = threading.Lock()
        self._closed = False
        self._run = self._run_first = b""  # this process's run, and its trace's first hash
        self._records = 0
        _WRITERS.add(self)
        try:
            refuse_other_files(path)
            self._append([], None)
        except BaseException as error:
            self._file.close()
            if isinstance(error, OSError):
                raise self._as_outage(error) from None
            raise

    def append(self, decisions: Sequence[bytes], attachments: Iterable[bytes] = ()) -> list[bytes]:
        """Write decisions, as `record_bytes` gives them, and return their hashes.

        A call with many costs far less than a call for each. `attachments` are the contents that
        the decisions name. They are stored under the same lock, so no erasure comes between.
        """
        return self._append(decisions, now().encode(), attachments)

    def append_record(
        self,
        record: Mapping[str, Any],
        attachments: Iterable[bytes] = (),
        check: Callable[[], None] | None = None,
    ) -> str:
        """Write one encoded record. Any but a decision starts with `kind`, and has its own `time`.

        If its `record` is a decision's hash, it is erased with that decision. `check` is called
        under the lock, and may raise to keep the record out.
        """
        time = None if "kind" in record else now().encode()
        return self._append([record_bytes(record)], time, attachments, check)[0].decode()

    def close(self, erasure: Mapping[str, Json] | None = None) -> None:
        """`erasure` is recorded before the closing line."""
        with self._lock:
            try:
                if self._run and not self._closed:
                    self._end_run(erasure)
            except OSError as error:
                raise self._as_outage(error) from None
            finally:
                self._closed = True
                self._file.head.unlock()
                self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _append(
        self,
        records: Sequence[bytes],
        time: bytes | None,
        attachments: Iterable[bytes] = (),
        check: Callable[[], None] | None = None,
    ) -> list[bytes]:
        file = self._file
        with self._lock:
            if self._closed:
                raise ValueError(f"the writer of {self.path} was closed")
            try:
                file.head.lock()
                if check:
                    check()
                if not file.is_ready(self._run_first):
                    self._catch_up()
                if attachments:
                    from solvi_cli.trace.attachments import Attachments

                    for content in attachments:
                        Attachments(file.path).put(content)
                if not records:
                    return []
                lines, hashes = self._lines.of(records, time, file.previous)
                file.write(lines, hashes[-1])
                self._records += len(records)
                if len(records) >= _LARGE_BATCH:
                    file.start_sync(len(lines))
                return hashes
            except OSError as error:
                raise self._as_outage(error) from None
            finally:
                file.head.unlock()

    def _catch_up(self) -> None:
        if self._run and self._file.was_replaced():
            self._file.finish_moved_file(self._closing_line())
        tail = self._file.catch_up(self._resuming)
        self.warnings += tail.warnings
        if tail.last and chain.is_erasable(tail.last) and chain.is_format_1(tail.last):
            # `verify` refuses a line of format 2 right after one that was erased in format 1.
            run = tail.last[chain.RUN]
            self._write(chain.plain_line(b'{"kind":"upgrade"}', run, self._file.previous))
        if not self._run or self._run_first != tail.first:
            self._start_run(tail)
        if tail.repair:
            self._write(self._line("repair", tail.repair))

    def _start_run(self, tail: Tail) -> None:
        file, run = self._file, os.urandom(5).hex().encode()
        keys = {"after": file.previous.decode(errors="replace") or None, "time": now()}
        if tail.continues not in (b"", chain.NOTHING_YET):
            keys["continues"] = tail.continues.decode(errors="replace")
        keys["trace"] = file.path.resolve().name
        self._write(self._line("run", {**keys, **self._header}, run))
        self._run, self._run_first, self._records = run, file.first, 0
        self._lines = chain.SaltedLines(run)

    def _end_run(self, erasure: Mapping[str, Json] | None) -> None:
        file = self._file
        file.head.lock()
        if not file.is_ready(self._run_first):
            if start_of(file.path)[chain.HASH] != self._run_first:
                file.finish_moved_file(self._closing_line())
                return
            self._catch_up()
        if erasure is not None:
            self._write(self._line("erasure", erasure))
        self._write(self._closing_line())
        file.head.unlock()
        file.sync()

    def _closing_line(self) -> bytes:
        return self._line("end", {"time": now(), "records": self._records})

    def _line(self, kind: str, keys: Mapping[str, Json], run: bytes = b"") -> bytes:
        """A line about the trace itself. It holds no row's data, so it has no salt."""
        record = dumps({"kind": kind, "format": FORMAT, **keys})
        return chain.plain_line(record, run or self._run, self._file.previous)

    def _write(self, line: bytes) -> None:
        self._file.write(line, line[chain.HASH])

    def _as_outage(self, error: OSError) -> Outage:
        return Outage(
            f"cannot write the trace {self.path}: {error.strerror}; "
            "mend that, then go on with --resume"
        )

    def _after_fork(self) -> None:
        """An inherited descriptor shares the parent's file lock, so it keeps nobody out."""
        self._lock = threading.Lock()
        self._file.close()
        self._run = self._run_first = b""


def _after_fork() -> None:
    for writer in _WRITERS:
        writer._after_fork()


_WRITERS: weakref.WeakSet[TraceWriter] = weakref.WeakSet()
os.register_at_fork(after_in_child=_after_fork)

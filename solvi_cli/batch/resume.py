"""Finding, in a trace, the rows that a run need not decide again."""

from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

from solvi_cli.batch.job import Job
from solvi_cli.batch.rows.row import Row
from solvi_cli.trace.masking import masked
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision
from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.jsontext import Json, canonical, loads

_SAME_WORK = ("fingerprint", "learned", "questions", "audit")


class Earlier:
    """The latest intact record of each row, among runs of the same work. Holds offsets only."""

    def __init__(self, trace: Path, job: Job) -> None:
        wanted = job.header(trace)
        reader = TraceReader(trace)
        self._offsets: dict[bytes, int] = {}
        commands = _commands_like(job)

        @cache
        def is_same_work(run: str) -> bool:
            header = reader.headers[run]
            same = all(header.get(key) == wanted.get(key) for key in _SAME_WORK)
            return same and header.get("command") in commands

        for _, decision in reader.decisions():
            if reader.sound and is_same_work(decision["run"]):
                key = _key(decision["id"], decision["input"])
                if is_final(decision) or self._offsets.get(key, -1) < 0:
                    # Negative for an unfinished one, which never displaces a finished one.
                    self._offsets[key] = reader.offset if is_final(decision) else -reader.offset
        self._masks = job.may_hold_passwords
        self._file = trace.open("rb")

    def find(self, row: Row) -> Decision | None:
        with suppress(Unrecordable, KeyError):
            stored = masked(encode(row.data)) if self._masks else encode(row.data)
            self._file.seek(abs(self._offsets[_key(encode(row.id), stored)]))
            decision: Decision = loads(self._file.readline())
            return decision
        return None

    def close(self) -> None:
        self._file.close()


def is_final(decision: Decision) -> bool:
    return "outage" not in decision and "interrupted" not in decision


def _commands_like(job: Job) -> set[str]:
    """`run` is the same work as the one thing that its spec is for."""
    alike = {"run", *(job.spec.loops or ["ask"])}
    return alike if len(alike) == 2 and job.command in alike else {job.command}


def _key(row_id: Json, row: Json) -> bytes:
    return blake2b(canonical([row_id, row]).encode(), digest_size=16).digest()

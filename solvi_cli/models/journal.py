"""Replies to rows that have no finished record yet, so that `--resume` does not pay for them again.

The journal is a folder beside the trace, with a file for each such row. The file is removed when
the row's record is written, and only `--resume` reads it.
"""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from solvi_cli.errors import Outage
from solvi_cli.models.cache_files import KEY_DIGITS, append_line
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.values.jsontext import Json, dumps, loads

FORMAT = 1
_KEPT_DAYS = 30


class Journal:
    def __init__(self, trace: Path) -> None:
        self.folder = f"{trace.absolute()}.journal"

    def read(self, row: str) -> dict[str, Json]:
        """By the keys of their requests."""
        replies: dict[str, Json] = {}
        with suppress(OSError), open(self._file(row), "rb") as file:
            for line in file:
                with suppress(ValueError, LookupError, TypeError):  # torn by the kill
                    if (entry := loads(line))["version"] == FORMAT:
                        replies.update(entry["replies"])
        return replies

    def add(self, row: str, replies: Mapping[str, Json]) -> None:
        try:
            append_line(self._file(row), dumps({"version": FORMAT, "replies": replies}) + b"\n")
        except OSError as error:
            raise Outage(f"cannot write the journal {self.folder}: {error.strerror}") from None

    def remove(self, row: str) -> None:
        with suppress(OSError):
            os.unlink(self._file(row))

    def tidy(self) -> None:
        """Drop the rows that nobody came back for, and the folder once it is empty."""
        with suppress(OSError):
            for file in list(os.scandir(self.folder)):
                if file.stat().st_mtime < time.time() - _KEPT_DAYS * 86400:
                    os.unlink(file)
            os.rmdir(self.folder)

    def _file(self, row: str) -> str:
        return f"{self.folder}/{row}.jsonl"


class RowJournal:
    """One row's part of the journal."""

    def __init__(
        self, journal: Journal, row: str, resume: bool, functions_changed: bool = False
    ) -> None:
        """With `functions_changed`, what `call:` models replied earlier is not used."""
        self._journal = journal
        self._row = row
        self._earlier = journal.read(row) if resume else {}
        self._functions_changed = functions_changed

    def take(self, request: Request, is_function: bool) -> Reply | None:
        """The reply that this row got before its run was cut short."""
        entry = self._earlier.get(request.key[:KEY_DIGITS])
        if entry is None or (is_function and self._functions_changed):
            return None
        return Reply.from_json(entry)

    def keep(self, request: Request, reply: Reply) -> None:
        """Raises Outage if the disk fails."""
        if reply.outage is None and reply.invalid is None:
            self._journal.add(self._row, {request.key[:KEY_DIGITS]: reply.to_json()})

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = current_journal.set(self)
        try:
            yield
        finally:
            current_journal.reset(token)


current_journal: ContextVar[RowJournal | None] = ContextVar("current_journal", default=None)


def erase_journal(trace: Path) -> None:
    """All of it goes, since a row with no record cannot be told from another."""
    folder = Journal(trace).folder
    try:
        for name in os.listdir(folder):
            Path(folder, name).unlink(missing_ok=True)
    except FileNotFoundError:
        return
    except OSError as error:
        raise Outage(f"cannot erase the journal {folder}: {error.strerror}") from None
    Journal(trace).tidy()

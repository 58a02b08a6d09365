"""Replies to rows that have no finished record yet, so that `--resume` does not pay for them again.

The journal is a folder beside the trace, with a file for each such row. The file is removed when
the row's record is written, and only `--resume` reads it.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from solvi_cli.errors import Outage
from solvi_cli.files import write_all
from solvi_cli.models.cache import current_input
from solvi_cli.models.cache_files import open_to_append
from solvi_cli.models.reply import Reply
from solvi_cli.values.jsontext import Json, dumps, loads

FORMAT = 1
_KEPT_DAYS = 30


class Journal:
    """A row's file holds its `id` and `input`, for erasure, and `replies` by request key."""

    def __init__(self, trace: Path) -> None:
        self.folder = f"{trace.resolve()}.journal"

    def read(self, row: str) -> dict[str, Any]:
        """The lines of a row's file as one."""
        found: dict[str, Any] = {"replies": {}}
        with suppress(OSError), open(self._file(row), "rb") as file:
            for line in file:
                with suppress(ValueError, LookupError, TypeError):  # torn by the kill
                    if (entry := loads(line))["version"] == FORMAT:
                        found |= {**entry, "replies": found["replies"] | entry["replies"]}
        return found

    def add(self, row: str, entry: dict[str, Json]) -> None:
        """Its line starts with a line break, in case a kill has torn the one before."""
        try:
            descriptor = open_to_append(self._file(row))
            try:
                write_all(descriptor, b"\n%b\n" % dumps({"version": FORMAT, **entry}))
            finally:
                os.close(descriptor)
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
        self, journal: Journal, row: str, row_id: Json, resume: bool, functions_changed: bool
    ) -> None:
        """With `functions_changed`, what `call:` models replied earlier is not used."""
        self._journal = journal
        self._row = row
        self._id = row_id
        self._earlier = journal.read(row)["replies"] if resume else {}
        self._functions_changed = functions_changed
        self._named = False

    def take(self, key: str, is_function: bool) -> Reply | None:
        """The reply that this row got before its run was cut short."""
        entry = self._earlier.get(key)
        if entry is None or (is_function and self._functions_changed):
            return None
        return Reply.from_json(entry)

    def keep(self, key: str, reply: Reply) -> None:
        """Raises Outage if the disk fails."""
        whose = {} if self._named else {"id": self._id, "input": current_input.get()}
        self._journal.add(self._row, {**whose, "replies": {key: reply}})
        self._named = True


current_journal: ContextVar[RowJournal | None] = ContextVar("current_journal", default=None)


def erase_journal(trace: Path, matches: Callable[[Json, Json], bool]) -> list[dict[str, Json]]:
    """Remove the rows whose stored id and input match, and any whose file is too damaged to tell.

    Gives them in the shape of decisions, for `erase_replies`.
    """
    journal, erased = Journal(trace), []
    try:
        for file in list(Path(journal.folder).glob("*.jsonl")):
            row = journal.read(file.stem)
            if row.get("input") is None or matches(row["id"], row["input"]):
                file.unlink(missing_ok=True)
                erased.append({"input": row.get("input"), "recorded": {"": row["replies"]}})
    except OSError as error:
        raise Outage(f"cannot erase from the journal {journal.folder}: {error.strerror}") from None
    journal.tidy()
    return erased

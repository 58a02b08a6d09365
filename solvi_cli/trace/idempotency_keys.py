"""The decisions that a server made under an `Idempotency-Key`, kept beside its trace for a day."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from solvi_cli.errors import Outage
from solvi_cli.files import exclusively
from solvi_cli.trace.records import Decision
from solvi_cli.trace.sidecars import OWNER_ONLY, Sidecar
from solvi_cli.values.jsontext import dumps, loads

KEPT_SECONDS = 24 * 3600

_SETUP = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS keys (
        key BLOB PRIMARY KEY, request BLOB, expires REAL, record TEXT, decision BLOB
    );
    CREATE INDEX IF NOT EXISTS keys_by_expiry ON keys (expires);
    CREATE TABLE IF NOT EXISTS erased (record TEXT PRIMARY KEY, expires REAL);
"""


class IdempotencyKeys:
    """Shared by processes and threads. `key` and `request` are digests.

    The files are made when the first key comes.
    """

    def __init__(self, trace: Path) -> None:
        self._folder = Sidecar.IDEMPOTENCY.of(trace.absolute())
        self._file = self._folder / "keys-1.sqlite"  # the number is the format's
        self._turn = threading.Lock()
        self._held: set[int] = set()

    def try_lock(self, key: bytes) -> bool:
        """Locks one byte of an empty file, so that a process that dies leaves no key locked."""
        if (offset := _offset_of(key)) in self._held:
            return False
        with self._as_outage():
            locks = self._locks
            try:
                fcntl.lockf(locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
            except (BlockingIOError, PermissionError):
                return False
        self._held.add(offset)
        return True

    def unlock(self, key: bytes) -> None:
        self._held.remove(offset := _offset_of(key))
        fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, offset)

    def get(self, key: bytes) -> tuple[bytes, Decision] | None:
        """The request that first had this key, and its decision."""
        query = "SELECT request, decision FROM keys WHERE key = ? AND expires > ?"
        with self._turn, self._as_outage():
            found = self._database.execute(query, (key, time.time())).fetchall()
        return (found[0][0], loads(found[0][1])) if found else None

    def put(self, key: bytes, request: bytes, decision: Decision) -> None:
        """Keeps what the result is made of; and of an outage, the replies that were paid for."""
        left_out = ("input", "notes", "rounds", *(() if "outage" in decision else ["recorded"]))
        kept = {name: part for name, part in cast(Any, decision).items() if name not in left_out}
        row = key, request, time.time() + KEPT_SECONDS, decision["hash"], dumps(kept)
        with self._turn, self._as_outage(), self._database as database:
            database.execute("DELETE FROM keys WHERE expires < ?", (time.time(),))
            erased = database.execute("SELECT 1 FROM erased WHERE record = ?", (decision["hash"],))
            if not erased.fetchall():
                database.execute("REPLACE INTO keys VALUES (?, ?, ?, ?, ?)", row)

    def erase(self, records: Iterable[str]) -> int:
        """It also notes the records, as a server may be just about to `put` one of them."""
        if not self._file.exists():
            return 0
        listed, now = dumps(list(records)).decode(), time.time()
        note = "REPLACE INTO erased SELECT value, ? FROM json_each(?)"
        query = "DELETE FROM keys WHERE record IN (SELECT value FROM json_each(?))"
        with self._turn, self._as_outage():
            with self._database as database:
                count = database.execute(query, (listed,)).rowcount
                database.execute("DELETE FROM erased WHERE expires < ?", (now,))
                database.execute(note, (now + KEPT_SECONDS, listed))
            if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("its log is in use")
        return count

    def close(self) -> None:
        if "_database" in vars(self):
            with self._turn:
                self._database.close()

    @cached_property
    def _locks(self) -> int:
        self._folder.mkdir(0o700, exist_ok=True)
        return os.open(self._folder / "locks", os.O_RDWR | os.O_CREAT, OWNER_ONLY)

    @cached_property
    def _database(self) -> sqlite3.Connection:
        # SQLite does not wait for another process that is switching the file to WAL.
        with exclusively(self._folder / "opening"):
            database = sqlite3.connect(self._file, timeout=30, check_same_thread=False)
            self._file.chmod(OWNER_ONLY)
            database.executescript(_SETUP)
        return database

    @contextmanager
    def _as_outage(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise Outage(f"cannot use the idempotency keys in {self._folder}: {error}") from None


def _offset_of(key: bytes) -> int:
    return int.from_bytes(key[:7])

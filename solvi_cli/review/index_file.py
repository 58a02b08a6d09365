"""The index's SQLite file. It holds places and digests, and none of a row's content.

All but its last two tables follows from the traces, so a file that cannot be used is made anew.
"""

import fcntl
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from solvi_cli.trace.sidecars import OWNER_ONLY

_NAME = "v1.sqlite"
_PATIENCE_SECONDS = 600  # another process may be reading a large trace into it
_SCHEMA = """
BEGIN IMMEDIATE;
-- A trace is known by its first line's hash, which outlasts rotation, compression and erasure.
CREATE TABLE IF NOT EXISTS traces (
    id INTEGER PRIMARY KEY, first TEXT UNIQUE,
    stamp TEXT, offset INTEGER, hash TEXT,  -- how far it is read
    damaged INTEGER DEFAULT 0);
CREATE TABLE IF NOT EXISTS runs (trace, run, offset, PRIMARY KEY (trace, run)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS decisions (
    key, trace, offset, PRIMARY KEY (key, trace, offset)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS totals (
    trace, day, outcome, decisions, promised, cost,
    PRIMARY KEY (trace, day, outcome)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS corrections (record, question, trace, offset, time, undone);
CREATE INDEX IF NOT EXISTS corrections_of_record ON corrections (record, question);
CREATE INDEX IF NOT EXISTS corrections_by_time ON corrections (question, time);

-- Items that no filter tells apart share a queue, whose counts the triggers keep.
CREATE TABLE IF NOT EXISTS queues (
    id INTEGER PRIMARY KEY, trace, question, reason, false_check,
    waiting DEFAULT 0, reviewed DEFAULT 0, UNIQUE (trace, question, reason, false_check));
CREATE TABLE IF NOT EXISTS items (
    id INTEGER PRIMARY KEY, queue, record, question, time, offset,
    row, number,  -- by which a later decision of the same row is recognised
    corrected DEFAULT 0, replaced DEFAULT 0, waits AS (NOT corrected AND NOT replaced));
CREATE INDEX IF NOT EXISTS items_of_record ON items (record);
CREATE INDEX IF NOT EXISTS items_of_row ON items (row, number) WHERE row IS NOT NULL;
CREATE INDEX IF NOT EXISTS items_waiting ON items (queue, time, id) WHERE waits;
CREATE TRIGGER IF NOT EXISTS item_added AFTER INSERT ON items BEGIN
    UPDATE queues SET waiting = waiting + 1 WHERE id = new.queue; END;
CREATE TRIGGER IF NOT EXISTS item_changed AFTER UPDATE ON items BEGIN
    UPDATE queues SET waiting = waiting + new.waits - old.waits,
        reviewed = reviewed + new.corrected - old.corrected WHERE id = new.queue; END;
CREATE TRIGGER IF NOT EXISTS item_removed AFTER DELETE ON items BEGIN
    UPDATE queues SET waiting = waiting - old.waits, reviewed = reviewed - old.corrected
    WHERE id = old.queue; END;

CREATE TABLE IF NOT EXISTS leases (record PRIMARY KEY, session UNIQUE, name, until);
-- Spot checks' corrections after which a reviewer has seen the automatic answer.
CREATE TABLE IF NOT EXISTS revealed (correction PRIMARY KEY);
COMMIT;
"""


def connect(folder: Path, trace: Path) -> sqlite3.Connection:
    """A new index gets its trace's permissions. Where none can be kept, it is temporary."""
    path = folder / _NAME
    try:
        mode = trace.stat().st_mode & 0o666 if trace.exists() else OWNER_ONLY
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            folder.chmod(0o700 | mode | (mode & 0o044) >> 2)
        with suppress(FileExistsError):
            path.touch(OWNER_ONLY, exist_ok=False)
            path.chmod(OWNER_ONLY | mode)
        lock = os.open(folder, os.O_RDONLY)
    except OSError:
        return _opened("")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)  # SQLite does not wait its turn to switch to WAL
        return _opened(str(path) if os.access(path, os.W_OK) else "")
    finally:
        os.close(lock)


def file_identity(folder: Path) -> int:
    """Changes when the index is deleted."""
    try:
        return (folder / _NAME).stat().st_ino
    except OSError:
        return 0


def discard(folder: Path) -> None:
    for file in folder.glob(f"{_NAME}*"):
        file.unlink(missing_ok=True)


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


@contextmanager
def writing(db: sqlite3.Connection) -> Iterator[None]:
    """Keeps out every other writer, in any process. It may be nested."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def key_of(record: str) -> int:
    """A million whole hashes would take five times the room."""
    return int(record[:15].ljust(15, "0"), 16)


def remove_records(db: sqlite3.Connection, records: Iterable[str]) -> int:
    """Gives how many of them had waited for a person."""
    rows = [(record,) for record in records]
    for table in ("corrections", "leases"):
        db.executemany(f"DELETE FROM {table} WHERE record = ?", rows)
    return db.executemany("DELETE FROM items WHERE record = ?", rows).rowcount


def erase_from_index(folder: Path, records: Iterable[str]) -> int:
    """An item has a digest of its row, which could confirm a guess of it.

    Whoever is writing to the index may be waiting for the trace, so this waits little for them.
    """
    if not file_identity(folder):
        return 0
    try:
        with closing(_opened(str(folder / _NAME), patience=2)) as db:
            with writing(db):
                count = remove_records(db, records)
            is_blocked, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.Error:
        count, is_blocked = 0, True
    if is_blocked:
        discard(folder)
    return count


def _opened(name: str, patience: float = _PATIENCE_SECONDS) -> sqlite3.Connection:
    db = sqlite3.connect(name, timeout=patience, isolation_level=None, check_same_thread=False)
    try:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; "
            "PRAGMA secure_delete = ON; PRAGMA cache_size = -32000;" + _SCHEMA
        )
    except BaseException:
        db.close()
        raise
    return db

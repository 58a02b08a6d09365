"""What every database engine implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from solvi_cli.errors import Undecided

T = TypeVar("T")
Row = Sequence[Any]


class Limits(NamedTuple):
    seconds: float = 2.0
    max_rows: int = 100_000
    max_bytes: int = 32_000_000

    def timeout(self) -> TimeoutError:
        return TimeoutError(f"the query timed out after {self.seconds:g} s")


class Cursor(NamedTuple):
    """A running query. `fetch(n)` gives its next `n` rows, and fewer only at the end."""

    columns: list[str]
    fetch: Callable[[int], Sequence[Row]]


class Table(NamedTuple):
    """A table or a view: its name as a query writes it, and its CREATE statement."""

    name: str
    declaration: str


class Connection(ABC):
    """A session in which nothing can be written. One thread uses it at a time."""

    name = "SQL"  # the engine's, for a prompt
    dialect = ""  # sqlglot's name for the engine
    counts_cpu_time = False  # otherwise a query that times out beside others is run again alone
    idle_seconds = 30.0  # how long it is kept for reuse

    @abstractmethod
    def run(self, query: str, read: Callable[[Cursor], T], limits: Limits) -> T:
        """What `read` makes of an untrusted query's rows. `read` may leave some unread.

        Raises Undecided if the query is at fault, Outage if the database is, and TimeoutError
        past `limits.seconds`.
        """

    @abstractmethod
    def tables(self) -> list[Table]:
        """The tables and views that a query can read."""

    @abstractmethod
    def close(self) -> None: ...


def query_failed(message: object) -> Undecided:
    return Undecided(f"the query failed: {first_line(message)}")


def first_line(message: object) -> str:
    return str(message).partition("\n")[0]


def quoted(text: str, mark: str) -> str:
    """A name or a text, as a query writes it between such marks."""
    return mark + text.replace(mark, mark * 2) + mark


def declared(
    kind: str, name: str, comment: str | None, entries: Iterable[Sequence[str | None]]
) -> Table:
    """A table whose entries, each a column or a constraint and its comment, come from a catalog."""
    listed = list(entries)
    lines = [
        f"  {entry}{',' * (at < len(listed))}{_comment(remark)}\n"
        for at, (entry, remark) in enumerate(listed, 1)
    ]
    return Table(name, f"CREATE {kind} {name} ({_comment(comment)}\n{''.join(lines)})")


def _comment(text: str | None) -> str:
    return f" -- {' '.join(text.split())}" if text else ""

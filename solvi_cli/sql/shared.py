"""What the SQL functions share while one row is decided, so that no query is run twice."""

from collections.abc import Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

NEED_ROWS = ("solvi_cli.sql.result", "solvi_cli.sql:result")


class Shared:
    """It is `current` inside its `with` block."""

    def __init__(
        self, fetched: dict[Any, Any], folder: Path, keeps_rows: bool, pins: Mapping[str, Any]
    ) -> None:
        self.fetched = fetched  # by database and query; it goes when the row is decided
        self.folder = folder  # the spec's
        self.keeps_rows = keeps_rows  # otherwise only each query's key is kept
        self.pins = pins  # in replay, what the trace holds of this part's other calls

    def __enter__(self) -> None:
        self._token = current.set(self)

    def __exit__(self, *_: object) -> None:
        current.reset(self._token)


current: ContextVar[Shared | None] = ContextVar("shared", default=None)

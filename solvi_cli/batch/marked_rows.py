"""Marking a batch's rows as in flight, from when each is read until its result is printed."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from solvi_cli.batch.sink import ResultOutput
from solvi_cli.tables.row import Row
from solvi_cli.trace.in_flight import rows_in_flight


class MarkedRows:
    """It stands in for the output, where results arrive in input order, and after their records."""

    def __init__(self, trace: Path, output: ResultOutput) -> None:
        self._in_flight, self._output = rows_in_flight(trace), output
        self._began: deque[int] = deque()

    def marking(self, rows: Iterator[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
        for numbered in rows:
            self._began.append(self._in_flight.begin())
            yield numbered

    def results(self, lines: list[bytes]) -> None:
        for _ in lines:
            self._in_flight.end(self._began.popleft())
        self._output.results(lines)

    def complain(self, message: str) -> None:
        self._output.complain(message)

    def close(self) -> None:
        while self._began:
            self._in_flight.end(self._began.popleft())

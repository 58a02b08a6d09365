"""Results as CSV on standard output, a line for each row as it comes."""

from typing import Any

from solvi_cli.batch.worker import Worker
from solvi_cli.render.result_columns import result_columns, value_at
from solvi_cli.tables.cells import csv_lines


class ResultCsv:
    def __init__(self, worker: Worker, raw: bool) -> None:
        self._columns, self._raw = result_columns(worker), raw
        self._header = csv_lines([self._columns], raw)

    def __call__(self, results: list[dict[str, Any]]) -> bytes:
        header, self._header = self._header, b""
        rows = ([value_at(result, path) for path in self._columns.values()] for result in results)
        return header + csv_lines(rows, self._raw)

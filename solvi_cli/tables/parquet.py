"""A Parquet file as a table, read a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from solvi_cli.errors import SolviError, import_extra
from solvi_cli.tables.header import Headers
from solvi_cli.tables.row import Record
from solvi_cli.tables.source import Source
from solvi_cli.tables.table_rows import Table, Unusable

_BATCH_ROWS = 1024


def parquet_table(source: Source, headers: Headers) -> Table:
    """A row's line is its number."""
    with _opened(source) as file:
        header = headers.find([(1, file.schema_arrow.names, None)])
    if header is None:
        raise SolviError(f"{source.name}:{headers.none_found()}")
    return Table(header, lambda: _records(source), may_repeat_header=False)


def _arrow() -> Any:
    return import_extra("pyarrow", extra="parquet")


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    parquet = import_extra("pyarrow.parquet", extra="parquet")
    with source.path.open("rb") as file:
        try:
            yield parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        except (_arrow().ArrowException, OSError) as error:
            raise SolviError(f"{source.name} cannot be read as Parquet: {error}") from None


def _records(source: Source) -> Iterator[Record]:
    with _opened(source) as file:
        batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
        rows = (row for batch in batches for row in zip(*map(_cells, batch.columns), strict=True))
        for number, row in enumerate(rows, 1):
            yield number, row, None


def _cells(column: Any) -> list[Any]:
    """Null, and NaN as pandas writes for it, are empty cells."""
    pyarrow = _arrow()
    if getattr(column.type, "unit", None) == "ns" and pyarrow.types.is_timestamp(column.type):
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    elif pyarrow.types.is_float32(column.type):  # or 0.1 would be 0.10000000149011612
        column = column.cast(pyarrow.string()).cast(pyarrow.float64())
    try:
        values = column.to_pylist(maps_as_pydicts="strict" if column.type.num_fields else None)
    except (ValueError, OverflowError, KeyError):
        values = list(map(_cell, column))
    return ["" if value is None or value != value else value for value in values]


def _cell(scalar: Any) -> Any:
    try:
        return scalar.as_py(maps_as_pydicts="strict")
    except (ValueError, OverflowError, KeyError) as error:
        return Unusable("", f"Python cannot hold this {scalar.type}: {error}")

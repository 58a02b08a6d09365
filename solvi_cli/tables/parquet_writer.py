"""A sheet as Parquet. Each column gets the type that holds all its values, or else is text."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import IO, TYPE_CHECKING, Any

from solvi_cli.errors import import_extra
from solvi_cli.tables.cells import cell_text, valid_unicode

if TYPE_CHECKING:
    from solvi_cli.tables.writer import Sheet

arrow = import_extra("pyarrow", extra="parquet")
parquet = import_extra("pyarrow.parquet", extra="parquet")

_MAX_DIGITS = 38  # of a warehouse's decimals
_GROUP_BYTES = 16 << 20


def write(file: IO[bytes], sheet: "Sheet") -> None:
    columns = [_Column() for _ in sheet.columns]
    for batch in sheet.batches():
        for column, values in zip(columns, zip(*batch, strict=True), strict=True):
            column.note(values)
    types = [column.type() for column in columns]
    schema = arrow.schema(zip(map(valid_unicode, sheet.columns), types, strict=True))
    with parquet.ParquetWriter(file, schema) as writer:
        group: list[Any] = []
        size = 0
        for batch in sheet.batches():
            group.append(
                arrow.record_batch([*map(_array, zip(*batch, strict=True), types)], schema)
            )
            if (size := size + group[-1].nbytes) > _GROUP_BYTES:
                writer.write_table(arrow.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(arrow.Table.from_batches(group))


def _array(values: Sequence[Any], kind: Any) -> Any:
    if kind == arrow.string():
        values = [None if value is None else valid_unicode(cell_text(value)) for value in values]
    return arrow.array(values, kind)


class _Column:
    def __init__(self) -> None:
        self._kinds: set[Any] = set()
        self._whole_digits = self._decimals = 0

    def note(self, values: Iterable[Any]) -> None:
        for value in values:
            kind: Any = type(value)
            if kind is int or (kind is Decimal and value.is_finite()):
                number = Decimal(value)
                self._whole_digits = max(self._whole_digits, number.adjusted() + 1)
                self._decimals = max(self._decimals, -int(number.as_tuple().exponent))
            elif kind is Decimal or (kind is datetime and value.tzinfo):
                kind = "zoned" if kind is datetime else str
            self._kinds.add(kind)

    def type(self) -> Any:
        kinds, digits = self._kinds - {type(None)}, self._whole_digits + self._decimals
        if kinds == {int} and digits <= 18:
            return arrow.int64()
        if kinds in ({float}, {float, int}) and digits <= 15:
            return arrow.float64()
        if kinds and kinds <= {int, Decimal} and digits <= _MAX_DIGITS:
            return arrow.decimal128(_MAX_DIGITS, self._decimals)
        alone = {
            bool: arrow.bool_(),
            date: arrow.date32(),
            datetime: arrow.timestamp("us"),
            "zoned": arrow.timestamp("us", "UTC"),
        }
        return alone.get(kinds.pop(), arrow.string()) if len(kinds) == 1 else arrow.string()

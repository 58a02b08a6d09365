"""The key of a query's rows: which they are, and as much of their order as the query asks for."""

from collections.abc import Sequence
from functools import reduce
from operator import eq, iadd
from typing import Any

from msgspec import msgpack
from xxhash import xxh3_64, xxh3_64_hexdigest, xxh3_64_intdigest

from solvi_cli.sql.cells import comparable
from solvi_cli.sql.connection import Row
from solvi_cli.values.partial_key import PartialKey

_encode = msgpack.Encoder().encode


class RowDigest:
    """Takes rows in batches, and keeps none. Equal results must come in equal batches."""

    def __init__(self, width: int, sorted_by: Sequence[int] = ()) -> None:
        self.rows = self.bytes = 0
        self._width, self._sorted_by = width, sorted_by
        self._sum = 0  # a sum of hashes ignores order, and counts repeats
        self._columns = [xxh3_64() for _ in range(width if sorted_by else 0)]
        self._has_ties, self._last = False, None

    def add(self, batch: Sequence[Row]) -> None:
        try:
            columns, encoded = _encoded(batch, has_huge_ints=False)
        except OverflowError:
            columns, encoded = _encoded(batch, has_huge_ints=True)
        self.rows += len(batch)
        self.bytes += sum(map(len, encoded))
        self._sum += sum(map(xxh3_64_intdigest, encoded))
        if self._sorted_by:
            self._add_order(columns)

    def key(self) -> str | PartialKey:
        digest = xxh3_64_hexdigest(f"{self._width} {self._sum}".encode())
        rows = f"{self.rows} row{'s' * (self.rows != 1)} {digest}"
        if not self._sorted_by:
            return rows
        # Rows that tie may come in any order, so then only the sorted columns have a fixed one.
        fixed = self._sorted_by if self._has_ties else range(self._width)
        orders = (f"column {at + 1} in order {self._columns[at].hexdigest()[:12]}" for at in fixed)
        return PartialKey(rows, frozenset(orders))

    def _add_order(self, columns: list[Sequence[Any]]) -> None:
        for digest, column in zip(self._columns, columns, strict=True):
            digest.update(_encode(column))
        if not self._has_ties and len(self._sorted_by) < self._width:
            sort_keys: list[Any] = list(zip(*(columns[at] for at in self._sorted_by), strict=True))
            self._has_ties = any(map(eq, [self._last, *sort_keys], sort_keys))
            self._last = sort_keys[-1]


def _encoded(batch: Sequence[Row], has_huge_ints: bool) -> tuple[list[Sequence[Any]], list[bytes]]:
    cells, width = reduce(iadd, batch, list[Any]()), len(batch[0])  # quicker than zip(*batch)
    columns = [comparable(cells[at::width], has_huge_ints) for at in range(width)]
    return columns, list(map(_encode, zip(*columns, strict=True)))

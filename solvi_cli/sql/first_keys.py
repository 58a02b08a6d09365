"""The key of a query's rows as release 0.1 wrote it.

Its traces hold the keys of queries that read the clock. To replay such a vote, the keys of the
other candidates have to be written in the same way.
"""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from hashlib import sha256
from typing import Any

from solvi_cli.sql.connection import Row
from solvi_cli.values.numerals import shortest

_FIRST_KEY = re.compile(r"\d+ rows? [0-9a-f]{32}")


def holds_first_keys(pins: Mapping[str, Any]) -> bool:
    values = (entry.get("value") for entry in pins.values() if isinstance(entry, dict))
    return any(isinstance(value, str) and _FIRST_KEY.fullmatch(value) for value in values)


class FirstDigest:
    def __init__(self) -> None:
        self.rows = self.bytes = self._sum = 0

    def add(self, batch: Sequence[Row]) -> None:
        for row in batch:
            cells = list(map(_encoded, row))
            digest = sha256(b"".join(b"%d:%b" % (len(cell), cell) for cell in cells))
            self._sum += int.from_bytes(digest.digest())
            self.rows, self.bytes = self.rows + 1, self.bytes + sum(map(len, cells))

    def key(self) -> str:
        return f"{self.rows} row{'s' * (self.rows != 1)} {self._sum % 2**128:032x}"


def _encoded(cell: str | bytes | int | float | None) -> bytes:
    if isinstance(cell, bytes):
        return b"b" + cell
    if isinstance(cell, float):
        return f"n{shortest(Decimal(cell if cell.is_integer() else f'{cell:.15g}'))}".encode()
    return f"{'o' if cell is None else 't' if isinstance(cell, str) else 'n'}{cell}".encode()

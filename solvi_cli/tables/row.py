"""A row of input, and how its file is to be read."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec

from solvi_cli.engine.tape import Recording
from solvi_cli.values.spelling import DateOrder, DecimalMark

MAX_ROW_CHARACTERS = 32 << 20
TOO_LONG = f"a row may be {MAX_ROW_CHARACTERS >> 20} MiB at most; pass a path to large data"
NOT_UTF8 = "this is not UTF-8; save the file as UTF-8, or name its encoding (--encoding cp1252)"
UNDECODED = re.compile("[\udc80-\udcff]")  # how reading keeps bytes that are not text

InputFormat = Literal["json", "jsonl", "yaml", "csv", "tsv", "xlsx", "parquet"]


class Row(msgspec.Struct):
    id: Any
    data: dict[str, Any]
    source: str
    line: int  # 0 in a folder
    problem: str | None = None  # why it cannot be decided
    earlier: Recording | None = None  # replies already paid for
    is_plain: bool = False  # see `is_plain_json`
    attachments: tuple[bytes, ...] = ()  # once it is decided, the files that its record names
    journal_name: str | None = None  # and where its replies wait for that record

    @property
    def where(self) -> str:
        return (
            f"{self.source}:{self.line}" if self.line else os.path.join(self.source, str(self.id))
        )


class ReadOptions(msgspec.Struct, frozen=True):
    """What a file cannot always say for itself."""

    encoding: str | None = None
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    format: InputFormat | None = None
    sheet: str | None = None


# What a format's reader yields: the line, the row's fields, and what is wrong with it.
Parsed = tuple[int, dict[str, Any], str | None]
# The same for a table's row, whose cells have no names yet. An empty cell is "".
Record = tuple[int, Sequence[Any], str | None]


class Block(msgspec.Struct):
    """Rows that were read together."""

    rows: Iterable[Parsed]
    fields: list[dict[str, Any]] | None = None  # of each row, if all have been read already
    is_plain: bool = False  # true of every row

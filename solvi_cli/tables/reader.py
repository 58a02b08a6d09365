"""Reading an input's rows, in the format that its name says."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial, reduce
from operator import getitem
from pathlib import Path
from typing import IO, Any

from solvi_cli.binding.inputs import Input, Inputs
from solvi_cli.binding.types import holds_decimals
from solvi_cli.errors import BadRow, SolviError
from solvi_cli.spec.yaml_reader import YamlReader
from solvi_cli.tables.conventions import DATES, NUMBERS, Conventions
from solvi_cli.tables.json_row import Exact, parse_row
from solvi_cli.tables.json_rows import json_blocks
from solvi_cli.tables.row import (
    MAX_ROW_CHARACTERS,
    NOT_UTF8,
    TOO_LONG,
    Block,
    Parsed,
    ReadOptions,
    Row,
)
from solvi_cli.tables.source import Source
from solvi_cli.values.numerals import exact_float

_BAD_ID = "id: give text or a number"
_NO_IDS = (dict, list)
_TABLES = ("csv", "tsv", "xlsx", "parquet")


class NoRows(SolviError):
    """The input holds no row at all."""


def read_rows(
    path: Path,
    inputs: Inputs,
    reading: ReadOptions | None = None,
    extra_columns: Collection[str] = (),
) -> Iterator[Row]:
    """A row that cannot be read carries its `problem`. An input without rows is an error."""
    reading = reading or ReadOptions()
    source = Source(path, reading)
    number = 0
    try:
        blocks = _blocks(source, inputs, reading, extra_columns)
        is_table = source.format in _TABLES  # whose names are checked once, in its header
        name, is_checked = source.name, not inputs.admits_any_row
        for block in blocks:
            is_plain = block.is_plain and not (inputs.masks or inputs.documents)
            for line, data, problem in block.rows:
                number += 1
                if is_checked:
                    unrelated = data if is_table else extra_columns
                    data, problem = inputs.admit_or_withhold(data, problem, unrelated)
                if (row_id := data.get("id")) is None:
                    row_id = number
                elif type(row_id) in _NO_IDS:
                    row_id, problem = number, problem or _BAD_ID
                yield Row(row_id, data, name, line, problem, None, is_plain)
    except OSError as error:
        raise SolviError(f"cannot read the input {source.name}: {error.strerror}") from None
    except UnicodeError:
        raise SolviError(f"{source.name}: {NOT_UTF8}") from None
    if not number:
        raise NoRows(f"{source.name} has no rows, so nothing was decided")


def read_columns(
    path: Path, columns: Mapping[str, Any], reading: ReadOptions | None = None
) -> Iterator[Row]:
    """For a file that is no spec's input. `columns` gives each name a type, or `Any`.

    A row's data has these fields typed, and its others as they were read.
    """
    inputs = Inputs([Input(name, kind) for name, kind in columns.items()], path.parent)
    for row in read_rows(path, inputs, reading):
        try:
            row.data, row.is_plain = row.data | inputs.facts(row.data), False
        except BadRow as error:
            row.problem = row.problem or str(error)
        yield row


def json_row_reader(inputs: Inputs) -> Callable[[bytes], dict[str, Any]]:
    """Reads one JSON object as it would be read from a file of its own. That raises BadRow."""
    exact = _exact_inputs(inputs, ["decimal"])
    conventions = Conventions(inputs, DATES, ReadOptions(), lambda: iter(()))

    def read(data: bytes) -> dict[str, Any]:
        try:
            parsed = parse_row(1, data.decode(), exact)
        except UnicodeDecodeError:
            raise BadRow("this is not UTF-8") from None
        ((_, row, problem),) = conventions.respelled(Block([parsed])).rows
        if problem:
            raise BadRow(inputs.admit_or_withhold(row, problem)[1])
        if type(row.get("id")) in _NO_IDS:
            raise BadRow(_BAD_ID)
        return row

    return read


def estimate_rows(path: Path) -> int | None:
    """For a progress bar: the number of files, or of lines where a line is about a row."""
    source = Source(path, ReadOptions())
    if source.format == "folder":
        from solvi_cli.tables.folder import files_in

        return sum(1 for _ in files_in(path))
    if source.format not in ("jsonl", "csv", "tsv") or source.is_compressed or not path.is_file():
        return None
    with path.open("rb") as file:
        lines = sum(block.count(b"\n") for block in iter(partial(file.read, 1 << 20), b""))
    return lines - (source.format != "jsonl")


def _blocks(
    source: Source, inputs: Inputs, reading: ReadOptions, extra_columns: Collection[str]
) -> Iterable[Block]:
    if reading.sheet is not None and source.format != "xlsx":
        raise SolviError(f"--sheet is for a workbook, and {source.name} is none")
    if source.format == "folder" or (source.format is None and inputs.documents):
        from solvi_cli.tables.folder import folder_rows

        return [Block(folder_rows(source.path, inputs, reading.encoding))]
    if source.format is None:
        raise SolviError(
            f"{source.name}: unknown format; name it .json, .jsonl, .yaml, .csv, .tsv, .xlsx or "
            ".parquet, or pass --input-format. For a document, the spec needs `file: document`"
        )
    if source.format in _TABLES:
        return _table_blocks(source, inputs, reading, extra_columns)
    return _object_blocks(source, inputs, reading)


def _table_blocks(
    source: Source, inputs: Inputs, reading: ReadOptions, extra_columns: Collection[str]
) -> Iterator[Block]:
    from solvi_cli.tables.header import Headers
    from solvi_cli.tables.table_rows import TableRows

    headers = Headers(inputs, extra_columns)
    with source.on_disk():
        if source.format == "xlsx":
            from solvi_cli.tables.workbook import workbook_table

            table = workbook_table(source, headers, reading.sheet)
        elif source.format == "parquet":
            from solvi_cli.tables.parquet import parquet_table

            table = parquet_table(source, headers)
        else:
            from solvi_cli.tables.delimited import delimited_table

            table = delimited_table(source, headers)
        yield from TableRows(table, source.name, headers, inputs).read(reading)


def _object_blocks(source: Source, inputs: Inputs, reading: ReadOptions) -> Iterator[Block]:
    is_yaml = source.format == "yaml"
    # With --decimal, a number kept as text would be read with that mark.
    kept = ("str",) * is_yaml + ("decimal",) * (reading.decimal != "comma")
    exact = _exact_inputs(inputs, kept)

    def read() -> Iterator[Block]:
        if is_yaml:
            with source.text() as file:
                yield Block(_yaml_rows(file, source.name, exact))
        else:
            yield from json_blocks(source.pieces(), exact, by_line=source.format == "jsonl")

    def read_again() -> Iterator[Parsed]:
        return (row for block in (read() if source.can_reread else ()) for row in block.rows)

    conventions = Conventions(inputs, DATES + NUMBERS * bool(reading.decimal), reading, read_again)
    return map(conventions.respelled, read())


def _exact_inputs(inputs: Inputs, kept_as_text: Collection[str]) -> Exact:
    """`kept_as_text` are types."""
    verbatim = [item.name for item in inputs.by_name.values() if item.label in kept_as_text]
    nested = [i.name for i in inputs.by_name.values() if not i.label and holds_decimals(i.hint)]
    return {**dict.fromkeys(verbatim, str), **dict.fromkeys(nested, exact_float)}


def _yaml_rows(file: IO[str], name: str, exact: Exact) -> Iterator[Parsed]:
    verbatim = [key for key, read in exact.items() if read is str]
    nested = exact.keys() - verbatim
    reader = YamlReader(file, name)
    for line, length, row in reader.rows(verbatim):
        for at, numeral in reader.numerals.items():
            if at and at[0] in nested and "<<" not in at:
                reduce(getitem, at[:-1], row)[at[-1]] = exact_float(numeral)
        if length > MAX_ROW_CHARACTERS:
            yield line, {}, TOO_LONG
        elif not isinstance(row, dict):
            yield line, {}, "a row is a mapping (`field: value` lines)"
        else:
            problem = next((why for _, why in reader.split_numbers), None)
            yield line, {str(key): value for key, value in row.items()}, problem
